import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeForEachUser, useSandbox, waitFor } from '../../support/linux-sandbox';

const useConfined = (files, plan?) => useSandbox(files, { level: 'confined', plan });
const bytesOf = ({ content }) => `${content.bytes ?? readFileSync(content.path)}`;

describeForEachUser('a confined command', () => {
  it('writes to the real files, and its changes are found with what was there before', async () => {
    const box = useConfined({ a: 'one', gone: '', '~/notes/b': '' }, (world) => ({
      writable: [world.path('~/notes')],
    }));
    const result = await box.run('printf two >a; rm gone; touch new ~/notes/c');
    expect(result.summary.toSorted()).toEqual(['A ../home/notes/c', 'A new', 'D gone', 'M a']);
    expect([result.landed, box.read('a')]).toEqual([true, 'two']);
    expect(bytesOf(result.changes.find(({ path }) => path === box.path('a')).before)).toBe('one');
    await result.release();
    expect((await box.run('true')).changes).toEqual([]);
  });

  it('cannot write, remove or move aside a denied path', async () => {
    const box = useConfined({ 'svc/a/schema.sql': 'kept' }, () => ({
      deniesWrite: (path) => path.endsWith('/schema.sql'),
    }));
    const result = await box.run(
      `echo x >svc/a/schema.sql; rm -f svc/a/*; node -e 'fs.renameSync("svc", "moved")'; touch svc/a/other`,
    );
    expect([result.summary, box.read('svc/a/schema.sql')]).toEqual([['A svc/a/other'], 'kept']);
  });

  it('cannot change a hidden file, or move it out from under its rule', async () => {
    const box = useConfined({ 'app/secret': 'decoy' }, (world) => ({
      hides: (path) => path === world.path('app/secret'),
    }));
    const result = await box.run(
      `chmod 600 app/secret; echo x >app/secret; rm -rf app; node -e 'fs.renameSync("app", "moved")'`,
    );
    expect([result.changes, box.read('app/secret')]).toEqual([[], 'decoy']);
  });

  it('leaves no mount point in the workspace, while it runs or once it is killed', async () => {
    const box = useConfined({ '.env': 'decoy' }, () => ({ deniesWrite: (path) => path.endsWith('/absent') }));
    const running = await box.start(waitFor('never'));
    expect(readdirSync(box.workspace)).toEqual(['.env', '.git']);
    running.signal('SIGKILL');
    expect((await running.done).changes).toEqual([]);
    expect([readdirSync(box.workspace), box.read('.env')]).toEqual([['.env', '.git'], 'decoy']);
  });

  it('does not take a change made after it failed to start for its successor', async () => {
    const box = useConfined({ '../elsewhere/a': '' });
    await expect(box.run('true', { cwd: box.path('../elsewhere') })).rejects.toThrow('did not run');
    box.write({ mine: '' });
    expect((await box.run('true')).changes).toEqual([]);
  });
});
