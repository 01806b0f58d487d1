// The client that the plug-ins share, run as it is installed, but without an agent around it.
import { chmodSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hookCommand } from '../../../server/agents/common/plug-in/setup';
import { useHookedWorld } from '../../support/agents/hook-lines';
import { pi } from '../../support/agents/pi';
import { useReviewer } from '../../support/reviewer';

const FILES = { 'a.txt': 'open\n', '.env': 'decoy\n' };

/** Asks about one call, after running `first`. SIGUSR2 stands for Esc. */
function ask(world, tool, input, first = '') {
  const call = JSON.stringify({ conversation: 'chat', cwd: world.workspace, tool, input });
  const script = `${world.read(pi.settings)}
    ${first}
    const escape = new AbortController();
    process.once('SIGUSR2', () => escape.abort());
    console.log(JSON.stringify(await new Calls().admit('call', ${call}, escape.signal)));`;
  const { child, done } = world.start(process.execPath, ['--input-type=module', '-e', script]);
  return { child, answer: done.then(({ stdout }) => JSON.parse(stdout)) };
}
const denied = (text) => ({ stop: expect.stringContaining(text) });

test('a plug-in denies where the launcher is damaged, and needs none as it is written for Windows', async () => {
  const world = await useHookedWorld(['pi'], FILES);
  await world.stopDaemon();
  const launcher = join(world.airlockHome, 'bin', 'airlock-hook');
  for (const damage of [
    (path) => truncateSync(path, 10),
    truncateSync,
    (path) => chmodSync(path, 0o600),
    rmSync,
  ]) {
    damage(launcher);
    expect(await ask(world, 'read', { path: 'a.txt' }).answer).toEqual(denied('airlock doctor'));
  }
  const asOnWindows = `Object.assign(HOOK, ${JSON.stringify(hookCommand(launcher, 'pi', 'win32'))});`;
  expect(await ask(world, 'read', { path: 'a.txt' }, asOnWindows).answer).toEqual({});
  expect(await ask(world, 'read', { path: '.env' }, asOnWindows).answer).toEqual(denied('env-files'));
});

test('Esc withdraws the review of a call', async () => {
  const world = await useHookedWorld(['pi'], FILES);
  const reviewer = await useReviewer(world);
  const { child, answer } = ask(world, 'write', { path: 'a.txt', content: 'new\n' });
  await reviewer.next();
  child.kill('SIGUSR2');
  expect(await answer).toEqual(denied('interrupted'));
  await expect.poll(() => reviewer.list()).toEqual([]);
});

test('doctor tries the installed plug-in, and names what is in its way', async () => {
  const world = await useHookedWorld(['pi', 'opencode'], FILES);
  world.write({
    [pi.settings]: world.read(pi.settings).slice(0, -100),
    '~/.pi/agent/settings.json': '{ "extensions": ["-extensions/airlock.js", "!other*"] }',
    'opencode.json': '{ "permission": { "bash": { "*": "ask", "git *": "allow" } } }',
  });
  const { stdout, status } = await world.airlock(['doctor']);
  expect(status).not.toBe(0);
  for (const text of [
    /tried through its plug-in, fails/,
    /Remove "-extensions\/airlock.js"/,
    /ask again about every command/,
  ])
    expect(stdout).toMatch(text);
  expect(stdout).not.toContain('!other');
});
