import { expect, it } from 'vitest';
import { commandEnvironment, sortVariables } from '../../../server/sandbox/environment';

const commandWith = (env, setEnv = {}) => ({
  env,
  setEnv,
  plan: { env: ['NAMED', 'UNSET'], secretVariables: ['LENT'] },
});

it("passes the basic variables and the plan's, under Airlock's own", () => {
  const env = { PATH: '/bin', LC_ALL: 'C', LC_TOKEN: 'decoy', API_KEY: 'decoy', NAMED: 'any', HOME: '/real' };
  expect(commandEnvironment(commandWith(env, { HOME: '/own' }))).toEqual({
    PATH: '/bin',
    LC_ALL: 'C',
    NAMED: 'any',
    HOME: '/own',
  });
});

it('passes well-known settings and values that cannot be secrets, and names the rest', () => {
  const passed = {
    CFLAGS: '-O2 -g',
    NODE_OPTIONS: '--max-old-space-size=4096',
    CMAKE_BUILD_TYPE: 'RelWithDebInfo',
    RBENV_VERSION: 'jruby-9',
    FEATURE: 'true',
    PORT: '3000',
    SCHEMA: '1.2.3',
    FIXTURES: import.meta.dirname,
    TOKEN_FILE: import.meta.filename,
  };
  const withheld = {
    DATABASE_URL: 'postgres://me:decoy@localhost/shop',
    WORD: 'decoy',
    ACCOUNT: '12345678',
    CARD_PIN: '1234',
    DB_PASSWORD: 'test',
    LENT: '1',
    MAVEN_OPTS: '-Drepo.password=decoy',
    CCACHE_REMOTE_STORAGE: 'https://me:decoy@example.test',
    MISSING: '/decoy/decoy',
    BASH_ENV: import.meta.filename,
    GIT_DIR: import.meta.dirname,
  };
  const env = { ...passed, ...withheld, PWD: '/', AIRLOCK_HOME: '/' };
  expect(sortVariables(commandWith(env))).toEqual({ passed, withheld: Object.keys(withheld) });
});

it("adds Airlock's options for a build tool to the user's", () => {
  expect(commandEnvironment(commandWith({ GRADLE_OPTS: '-Xmx1g' }, { GRADLE_OPTS: '-Da=b' }))).toEqual({
    GRADLE_OPTS: '-Xmx1g -Da=b',
  });
});
