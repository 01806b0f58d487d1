import { expect, it } from 'vitest';
import { commandEnvironment } from '../../../server/sandbox/environment';

it("passes the basic variables and the plan's, under Airlock's own", () => {
  const env = { PATH: '/bin', LC_ALL: 'C', LC_TOKEN: 'decoy', API_KEY: 'decoy', NAMED: '1', HOME: '/real' };
  expect(commandEnvironment({ env, plan: { env: ['NAMED', 'UNSET'] }, setEnv: { HOME: '/own' } })).toEqual({
    PATH: '/bin',
    LC_ALL: 'C',
    NAMED: '1',
    HOME: '/own',
  });
});
