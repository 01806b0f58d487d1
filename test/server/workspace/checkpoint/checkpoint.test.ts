import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Checkpoint } from '../../../../server/workspace/checkpoint/checkpoint';
import { bytesOf, hashOf, readEntry } from '../../../../server/workspace/files/entries';
import { summarise } from '../../../support/platforms/host-sandbox';
import { useWorld } from '../../../support/world';
import { TreeCopy } from '../../../../server/workspace/checkpoint/tree-copy';
import { setTimeout as delay } from 'node:timers/promises';

const SMALL = { fileBytes: 100, totalBytes: 1000, entries: 100 };

function setUp(files, bounds?) {
  const world = useWorld(files);
  const folder = join(world.airlockHome, 'checkpoint');
  const copy = new TreeCopy(folder, bounds);
  onTestFinished(() => copy.clear());
  const checkpoint = new Checkpoint(folder, [world.workspace], copy);
  const sh = (script) => execFileSync('sh', ['-c', script], { cwd: world.workspace });
  async function end(taken?) {
    const changes = await checkpoint.changes(taken);
    return { changes, summary: summarise(world.workspace, changes), notes: checkpoint.notes(changes) };
  }
  async function run(script) {
    await checkpoint.take();
    sh(script);
    const found = await end();
    await checkpoint.release(found.changes);
    return found;
  }
  return { ...world, folder, copy, checkpoint, sh, end, run };
}

describe('a checkpoint', () => {
  it('finds every kind of change, parents first, and no file that was only touched', async () => {
    const { run } = setUp({ edit: 'old', 'gone/a': 'a', mode: '', same: 's', link: { link: 'edit' } });
    const { summary, changes } = await run(
      'printf new >edit; rm -r gone; chmod +x mode; touch same; ln -sf mode link; mkdir n; : >n/b; : >n.c; mkfifo pipe',
    );
    expect(summary).toEqual(['M edit', 'D gone', 'D gone/a', 'M link', 'M mode', 'A n', 'A n/b', 'A n.c']);
    expect([changes[0].before, changes[0].after].map((entry) => String(bytesOf(entry)))).toEqual([
      'old',
      'new',
    ]);
  });

  it('sees an edit that keeps the size and the time', async () => {
    const { run } = setUp({ a: 'one' });
    expect((await run('cp -p a ../t; printf two >a; touch -r ../t a')).summary).toEqual(['M a']);
  });

  it("takes an edit between two commands as the next one's starting point", async () => {
    const { run, ...world } = setUp({ a: '1', b: '1' });
    await run('true');
    world.write({ a: 'mine', b: 'mine' });
    const { summary, changes } = await run('echo more >>a');
    expect(summary).toEqual(['M a']);
    expect(String(bytesOf(changes[0].before))).toBe('mine');
  });

  it('gives each change of overlapping commands to one of them, and a putting back to neither', async () => {
    const { checkpoint, sh, end } = setUp({ b: 'old' });
    const first = await checkpoint.take();
    sh(': >a');
    const second = await checkpoint.take();
    sh('printf new >b');
    const inner = await end(second);
    sh('printf old >b');
    await checkpoint.release(inner.changes);
    sh(': >c');
    expect([inner.summary, (await end(first)).summary]).toEqual([['M b'], ['A a', 'A c']]);
  });

  it("shares one copy between sessions, each of which hears what the other's scans find", async () => {
    const { checkpoint, copy, sh, end, run, workspace, base } = setUp({ a: 'old', b: 'old' });
    await run('true');
    const { used } = copy.store;
    const other = new Checkpoint(join(base, 'other'), [workspace], copy);
    await checkpoint.take();
    expect(copy.store.used).toBe(used);
    sh('printf new >a');
    await other.take();
    sh('printf new >b');
    expect(summarise(workspace, await other.changes())).toEqual(['M b']);
    const { summary, changes } = await end();
    expect([summary, String(bytesOf(changes[0].before))]).toEqual([['M a', 'M b'], 'old']);
  });

  it.each([3, 21_000])('misses no quiet write among %i files that have long been still', async (amount) => {
    const { run, sh } = setUp({
      'a/timed': 'one',
      'b/linked': 'one',
      'c/d/x': '1',
      'e/x': '2',
      'f/link': { link: 'a' },
    });
    sh(
      `ln b/linked ../linked; for n in 1 2 3; do mkdir many$n; (cd many$n; seq ${amount / 3} | xargs touch); done`,
    );
    // A folder is trusted to its stamp only once its files are older than the clock's tick.
    await delay(100);
    await run('true');
    const { summary } = await run(
      'cp -p a/timed ../t; printf two >a/timed; touch -r ../t a/timed; printf two >../linked; ' +
        'mv c/d t; mv e c/d; mv t e; ln -sfn b f/link; rm many3/1',
    );
    expect(summary).toEqual(['M a/timed', 'M b/linked', 'M c/d/x', 'M e/x', 'M f/link', 'D many3/1']);
  });

  it('follows a large file that another scan has met half written', async () => {
    const { checkpoint, copy, sh, end, workspace, base } = setUp({}, SMALL);
    await checkpoint.take();
    sh('printf %0200d 0 >large');
    await new Checkpoint(join(base, 'other'), [workspace], copy).take();
    sh('printf more >>large');
    expect(await end()).toMatchObject({ changes: [{ before: null, after: { size: 204 } }], notes: [] });
  });

  it('names a file that is too large to put back, and never removes its only copy', async () => {
    const { run } = setUp({ big: 'x'.repeat(2000), still: 'x'.repeat(200), a: '' }, SMALL);
    const { summary, notes } = await run('mkdir d; mv big d/moved; echo 1 >a');
    expect(summary).toEqual(['M a']);
    expect(notes).toEqual([expect.stringMatching(/big.*cannot be put back: too large/)]);
    expect(notes[0]).not.toContain('still');
  });

  it('has the content of a large file that was deleted or replaced, but not of one written in place', async () => {
    const large = (letter) => letter.repeat(200);
    const { checkpoint, sh, end } = setUp(
      { gone: large('a'), replaced: large('b'), grown: large('c') },
      SMALL,
    );
    await checkpoint.take();
    sh('rm gone; echo new >new; mv new replaced; echo more >>grown');
    const { changes, summary, notes } = await end();
    expect(summary).toEqual(['D gone', 'M replaced']);
    expect(changes.map(({ before }) => String(bytesOf(before)))).toEqual([large('a'), large('b')]);
    expect(notes).toEqual([expect.stringMatching(/grown changed without review/)]);
  });

  it('holds a new large file apart from the real one', async () => {
    const { checkpoint, end, ...world } = setUp({}, SMALL);
    await checkpoint.take();
    world.write({ big: 'x'.repeat(200) });
    const { changes } = await end();
    world.write({ big: 'later' });
    expect(String(bytesOf(changes[0].after))).toBe('x'.repeat(200));
  });

  it("leaves git's new packs where an old one cannot be restored", async () => {
    const { run } = setUp({ '.git/objects/pack/old': 'x'.repeat(200) }, SMALL);
    expect((await run('cd .git; echo p >objects/pack/new; rm objects/pack/old; : >x')).summary).toEqual([
      'A .git/x',
    ]);
  });

  it('keeps within its room, and copies source before dependencies', async () => {
    const modules = Array.from({ length: 30 }, (_, index) => [`node_modules/${index}`, 'x'.repeat(50)]);
    const { run, folder } = setUp({ ...Object.fromEntries(modules), source: 'x'.repeat(90) }, SMALL);
    for (let round = 0; round < 15; round++)
      expect((await run(`printf %090d ${round} >source`)).summary).toEqual(['M source']);
    const sizes = readdirSync(folder).map((name) => statSync(join(folder, name)).size);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(SMALL.totalBytes);
  });

  it('refuses more files than it can check', async () => {
    const { checkpoint } = setUp({}, { ...SMALL, entries: 3 });
    await expect(checkpoint.take()).rejects.toThrow('more than 3 files');
    await expect(checkpoint.take()).rejects.toThrow('more than 3 files');
  });

  it.runIf(process.platform === 'linux')('says that a name is not UTF-8', async () => {
    const { notes } = await setUp({}).run(`: >"$(printf 'a\\377')"`);
    expect(notes).toEqual([expect.stringContaining('could not be checked')]);
  });

  it('agrees with reading the whole tree, over random edits', async () => {
    const { checkpoint, workspace, end } = setUp({});
    const tree = (folder) =>
      readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
        const path = join(folder, entry.name);
        if (entry.name === '.git') return [];
        return [[path, hashOf(readEntry(path))], ...(entry.isDirectory() ? tree(path) : [])];
      });
    const step = fc.tuple(
      fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 }),
      fc.constantFrom('gone', 'link', 'one', 'two', ''),
    );
    const property = fc.asyncProperty(fc.array(step, { maxLength: 5 }), async (steps) => {
      const state = new Map(tree(workspace));
      await checkpoint.take();
      for (const [names, what] of steps) {
        let path = workspace;
        for (const name of names) {
          if (readEntry(path)?.type !== 'folder') rmSync(path, { force: true });
          mkdirSync(path, { recursive: true });
          path = join(path, name);
        }
        rmSync(path, { recursive: true, force: true });
        if (what === 'link') symlinkSync(workspace, path);
        else if (what !== 'gone') writeFileSync(path, what);
      }
      const { changes } = await end();
      for (const { path, before, after } of changes) {
        expect(hashOf(before)).toBe(state.get(path) ?? null);
        if (after) state.set(path, hashOf(after));
        else state.delete(path);
      }
      expect(state).toEqual(new Map(tree(workspace)));
      await checkpoint.release(changes);
    });
    await fc.assert(property, { seed: 7, numRuns: 100 });
  });
});
