import { execFileSync, spawn } from 'node:child_process';
import { existsSync, linkSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { needs, projectRoot, requires } from '../../support/machine';
import { useMcp, useMcpWorld } from '../../support/mcp';

runInThisProcess();

const POLICY = `defaults: { write: allow }
rules:
  - { name: closed, effect: deny, read: [app/hr, app/résumé.txt] }
  - { name: locked, effect: deny, write: app/ops }
`;
const FILES = {
  '.env': 'plain words',
  'app/.env': 'plain words',
  'app/hr/pay': 'plain words',
  'app/ops/run': '1',
};

/** A workspace on a volume that ignores case: everywhere, or only beneath one folder. */
async function useCaselessWorld(files, ...only) {
  const world = useMcpWorld(files, POLICY);
  const backing = join(world.base, 'backing');
  renameSync(world.workspace, backing);
  mkdirSync(world.workspace);
  const mock = join(projectRoot, 'test/support/platforms/caseless-volume.py');
  const server = spawn('/usr/bin/python3', [mock, backing, world.workspace, ...only], { stdio: 'ignore' });
  onTestFinished(async () => {
    await world.stopDaemon();
    execFileSync('umount', ['--lazy', world.workspace]);
    server.kill('SIGKILL');
  });
  await vi.waitUntil(() => existsSync(world.path('.git')), { timeout: 30_000 });
  return world;
}

/** The names come on stdin, so that only the sandbox can keep the files from the command. */
const readAll = (world, level, names) =>
  world.airlock(['run', '--', 'xargs', 'cat'], { input: names.join(' '), env: { AIRLOCK_LEVEL: level } });

describe('a volume that ignores case', () => {
  requires(
    needs.root(),
    needs.offline(),
    needs.bubblewrap(),
    needs.file('/dev/fuse'),
    needs.file('/usr/lib/python3/dist-packages/fusepy.py'),
  );

  test.each(['staged', 'confined'])('has its hidden files hidden in every spelling at %s', async (level) => {
    const world = await useCaselessWorld({ ...FILES, 'a.txt': 'open', 'k.key': 'plain words' });
    const names = ['.ENV', '.eNv', 'APP/.env', 'App/.Env', 'app/HR/pay', 'aPP/Hr/PAY', '\u212a.key'];
    expect(names.map((name) => world.read(name))).toEqual(names.map(() => 'plain words'));
    expect((await readAll(world, level, [...names, 'A.TXT'])).stdout).toBe('open');
  });

  test('refuses commands, with the cause, where the spellings cannot be listed', async () => {
    const world = await useCaselessWorld({ 'app/résumé.txt': 'plain words' });
    expect(await readAll(world, 'staged', ['app/résumé.txt'.normalize('NFD')])).toMatchObject({
      stdout: '',
      stderr: expect.stringMatching(/résumé.txt cannot be hidden.*ignores letter case/),
    });
  });

  test.each([[[]], [['app']]])('is judged by its own spelling, where it folds beneath %j', async (only) => {
    const world = await useCaselessWorld(FILES, ...only);
    const { call } = await useMcp(world);
    for (const path of ['app/.ENV', 'app/HR/pay'])
      expect(await call('read', { path })).toMatchObject({
        isError: true,
        text: expect.stringContaining('denied'),
      });
    expect((await call('write', { path: 'app/OPS/new', content: '2' })).text).toContain('locked');
    const script = 'for name in OPS/run Ops/new .ENV; do echo 2 > app/$name; done; echo 2 > app/fine';
    await call('command', { command: script });
    expect([world.read('app/ops/run'), world.exists('app/ops/new'), world.read('app/.env')]).toEqual([
      '1',
      false,
      'plain words',
    ]);
    expect(world.read('app/fine')).toBe('2\n');
  });
});

describe('a hard link to a hidden file', () => {
  requires(needs.bubblewrap());

  test.each(['staged', 'confined'])('is hidden from commands and file tools at %s', async (level) => {
    const world = useMcpWorld({ ...FILES, 'a.txt': 'open words', 'old/keep': '' }, POLICY);
    linkSync(world.path('.env'), world.path('settings.txt'));
    linkSync(world.path('app/hr/pay'), world.path('old/pay'));
    linkSync(world.path('a.txt'), world.path('b.txt'));
    expect((await readAll(world, level, ['settings.txt', 'old/pay', 'b.txt'])).stdout).toBe('open words');
    renameSync(world.path('old'), world.path('new'));
    expect((await readAll(world, level, ['new/pay'])).stdout).toBe('');
    const { call } = await useMcp(world);
    expect((await call('read', { path: 'settings.txt' })).text).toContain('env-files');
    expect((await call('read', { path: 'b.txt' })).text).toBe('open words');
    const found = (await call('search', { pattern: 'words' })).text;
    expect([found.includes('open words'), found.includes('plain words')]).toEqual([true, false]);
  });
});
