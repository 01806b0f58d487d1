import { expect, test } from 'vitest';
import { callTool, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';

runInThisProcess();

test('a pause records no more of a call than its rule says', async () => {
  const world = await useGovernedWorld(
    {},
    { extends: 'airlock:recommended', rules: [{ name: 'quiet', run: 'vault', audit: 'none' }] },
  );
  await world.airlock(['pause', '--for', '5m']);
  await callTool(world, 'Bash', { command: 'vault read quiet-decoy' });
  expect(await world.airlockJson(['trace'])).toMatchObject([{ target: 'vault …', result: 'unjudged' }]);
  expect((await world.airlock(['trace', 'export'])).stdout).not.toContain('quiet-decoy');
});
