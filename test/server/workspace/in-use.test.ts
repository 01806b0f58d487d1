import { expect, test } from 'vitest';
import { holdersByLsof } from '../../../server/workspace/in-use/lsof-holders';
import { holdersByProc } from '../../../server/workspace/in-use/proc-holders';
import { useWorld } from '../../support/world';

test.for([
  ['/proc', holdersByProc, 0],
  ['lsof', holdersByLsof, 0],
  ['lsof, among many files', holdersByLsof, 300],
])('%s shows who writes a file, and not who reads one', async ([, findHolders, others]) => {
  const names = ['a written one', 'read', 'closed'];
  const world = useWorld(Object.fromEntries(names.map((name) => [name, ''])));
  const script = 'exec 3>>"a written one" 5<read; echo open; read line';
  const { child, output } = world.start('sh', ['-c', script], { input: null });
  await expect.poll(() => output.stdout).toContain('open');

  const missing = Array.from({ length: others }, (_, index) => `missing-${index}`);
  const holders = await findHolders([...names, ...missing].map(world.path));
  expect(holders).toContainEqual({ path: world.path('a written one'), pid: child.pid, program: 'sh' });
  expect(holders.map(({ path }) => path)).not.toContain(world.path('read'));
  expect(holders.map(({ path }) => path)).not.toContain(world.path('closed'));
});
