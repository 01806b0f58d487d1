import { expect, test } from 'vitest';
import { programsByLsof } from '../../../server/workspace/in-use/ask-lsof';
import { programsByProc } from '../../../server/workspace/in-use/read-proc';
import { useWorld } from '../../support/world';

test.for([
  ['/proc', programsByProc, 0],
  ['lsof', programsByLsof, 0],
  ['lsof, among many files', programsByLsof, 300],
])('%s shows who writes a file, and not who reads one', async ([, findUsingPrograms, others]) => {
  const names = ['a written one', 'read', 'closed'];
  const world = useWorld(Object.fromEntries(names.map((name) => [name, ''])));
  const script = 'exec 3>>"a written one" 5<read; echo open; read line';
  const { child, output } = world.start('sh', ['-c', script], { input: null });
  await expect.poll(() => output.stdout).toContain('open');

  const missing = Array.from({ length: others }, (_, index) => `missing-${index}`);
  const users = await findUsingPrograms([...names, ...missing].map(world.path));
  expect(users).toContainEqual({ path: world.path('a written one'), pid: child.pid, program: 'sh' });
  expect(users.map(({ path }) => path)).not.toContain(world.path('read'));
  expect(users.map(({ path }) => path)).not.toContain(world.path('closed'));
});
