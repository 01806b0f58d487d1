import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { LANDING_GUARDS } from '../../../server/workspace/landing/guards';
import { callTool, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';

requires(needs.bubblewrap());
runInThisProcess();

test("a session does not keep its commands' change sets in memory", async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const landed = [];
  LANDING_GUARDS.push(async ({ changes }) => void landed.push(new WeakRef(changes[0].after)));
  onTestFinished(() => void LANDING_GUARDS.pop());
  const world = await useGovernedWorld({}, { defaults: { write: 'allow', run: 'allow' } });

  for (const command of ['touch a', 'touch b', 'true']) {
    const { input } = await callTool(world, 'Bash', { command });
    expect(await world.start('bash', ['-c', input.command]).done).toMatchObject({ status: 0 });
  }
  function whichAreKept() {
    collectGarbage();
    return landed.map((entry) => entry.deref() !== undefined);
  }
  await expect.poll(whichAreKept, { interval: 200, timeout: 30_000 }).toEqual([false, false]);
});
