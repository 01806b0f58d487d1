import { join } from 'node:path';
import { expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { airlockBin, useWorld } from '../../support/world';

requires(needs.bubblewrap());

test("a whole agent's output is limited only where a policy says so", async () => {
  const world = useWorld();
  const mebibytes = async (...flags) => {
    const run = [process.execPath, airlockBin, 'run', ...flags, '--', 'head', '-c', '65M', '/dev/zero'];
    return Number((await world.start('sh', ['-c', '"$@" | wc -c', 'sh', ...run]).done).stdout) / 2 ** 20;
  };
  expect([await mebibytes(), await mebibytes('--agent', 'head')]).toEqual([64, 65]);
  const policy = { version: 1, extends: 'airlock:recommended', sandbox: { limits: { output: '1MiB' } } };
  world.write({ [join(world.airlockHome, 'policy.yaml')]: JSON.stringify(policy) });
  expect(await mebibytes('--agent', 'head')).toBe(1);
});
