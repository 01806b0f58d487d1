import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Call } from '../../../server/gate/call';
import { freeze } from '../../../server/gate/controls/freeze';
import { pause, skipIfPaused } from '../../../server/gate/controls/pause';
import { callTool, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { useWiring } from '../../support/wiring';

runInThisProcess();

test('while paused, hooks give no opinion, visibly and on the record, until it is ended or runs out', async () => {
  const world = await useGovernedWorld({ '.env': 'KEY=decoy' });
  const read = async () => (await callTool(world, 'Read', { file_path: world.path('.env') })).decision;
  const [{ until }] = await world.airlockJson(['pause', '--for', '15m']);
  await world.airlock(['daemon', 'stop']);
  expect(await read()).toBeUndefined();
  expect((await world.airlock(['doctor'])).stdout).toContain(`Paused       until ${until}`);
  expect((await world.airlock(['run', '--', 'cat', '.env'])).status).toBe(77);

  await world.airlock(['pause', '--end']);
  expect(await read()).toBe('deny');
  const { stdout } = await world.airlock(['trace', 'export']);
  for (const recorded of [`"until":"${until}"`, '"until":null', '"rule":"pause"'])
    expect(stdout).toContain(recorded);

  await world.airlock(['pause', '--for', '1ms']);
  expect(await read()).toBe('deny');
  expect(await world.airlock(['pause', '--for', '2d'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('at most 24h'),
  });
});

function usePausable() {
  const parts = useWiring();
  const stepsAside = (session) =>
    skipIfPaused(new Call(parts.services, session, { tool: 'Read', args: {}, cwd: '/' }), () => []);
  return { ...parts, stepsAside };
}

test('a pause releases neither a scoped nor a frozen session', async () => {
  const { services, workspace, start, stepsAside } = usePausable();
  const sessions = [await start(), await start({ scope: { read: ['src'] } }), await start()];
  await freeze(services, [sessions[2]], 'a test froze it');
  await pause(services, workspace, 60_000);
  expect(await Promise.all(sessions.map(stepsAside))).toEqual([true, false, false]);
});

test('a machine layer ends a pause for good, and refuses another', async () => {
  const { world, services, workspace, start, stepsAside } = usePausable();
  const session = await start();
  await pause(services, workspace, 60_000);
  expect(await stepsAside(session)).toBe(true);
  world.write({ [world.folders.machinePolicy]: 'version: 1\n' });
  await expect.poll(() => services.pauses.running(workspace.root)).toBeUndefined();
  await expect(pause(services, workspace, 60_000)).rejects.toThrow('this machine has a policy');
  rmSync(world.folders.machinePolicy);
  expect(await stepsAside(session)).toBe(false);
});
