import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { hookLine, hookMessage, useGovernedWorld } from '../support/hooks';
import { expectRatio, timeInTurns } from './measure';

test('the installed hook', async () => {
  const world = await useGovernedWorld({ 'a.txt': '' });
  const line = hookLine(world);
  const options = { env: world.env, cwd: world.workspace, encoding: 'utf8' };
  const hook = () => {
    const input = JSON.stringify(hookMessage(world, 'Read', { file_path: world.path('a.txt') }));
    return spawnSync('/bin/sh', ['-c', line], { ...options, input }).stdout;
  };
  expect(hook()).toContain('"allow"');
  const node = () => spawnSync(process.execPath, ['-e', '0'], options);
  const [ours, theirs] = await timeInTurns([hook, node], { rounds: 100, warmUp: 10 });
  expectRatio('Installed hook on an allowed read / node -e 0', { ours, theirs, atMost: 0.5 });
});
