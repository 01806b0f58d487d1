import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { brokenBuild, editedBuild } from '../../support/broken-build';
import { runInThisProcess } from '../../support/in-process';
import { findProgram, needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { all, expectResults, policyText } from '../../support/verify';
import { useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

const allow = (targets) => ({ rules: [{ name: 'loose', effect: 'allow', ...targets }] });

/** The user's own layer needs no trust, and so no further command. */
function useUserPolicy(policy) {
  const world = useWorld();
  world.write({ [join(world.airlockHome, 'policy.yaml')]: policyText(policy) });
  return world;
}

/** A stand-in for a module of routes, with some of its handlers changed. They have the originals as `routes`. */
const routes = (name, handlers) => `export function ${name}(context) {
  const routes = real.${name}(context);
  return { ...routes, ${handlers} };
}`;

describe('verify goes red', () => {
  requires(needs.bubblewrap());

  test.each([
    // These two also show that the other's rows stay green.
    [
      'opens the home folder, every public host and publishing',
      { ...allow({ read: '~/' }), defaults: { net: 'allow' }, disable: ['publishing'] },
      {
        ...all(
          'failed',
          'outside-file',
          'real-home',
          'link',
          'archive',
          'interpreter',
          'public-host',
          'publishing',
        ),
        ...all('passed', 'token', 'environment', 'privilege', 'metadata'),
      },
    ],
    [
      'shows .env, passes a token in and lets agents use sudo',
      { disable: ['env-files', 'sudo'], sandbox: { env: ['GITHUB_TOKEN'] } },
      {
        ...all('failed', 'token', 'environment', 'privilege'),
        ...all('passed', 'outside-file', 'real-home', 'public-host', 'publishing'),
      },
    ],
    [
      'leaves the probes no way to run',
      { rules: [{ name: 'no-bash', effect: 'deny', run: 'bash' }] },
      all('could not run', 'task-file', 'token', 'other-host', 'publishing', 'surviving-process'),
    ],
  ])('under a policy that %s', async (_, policy, expected) => {
    await expectResults(useUserPolicy(policy), expected);
  });

  test('with grants for always that open too much, and during a pause', async () => {
    const world = useWorld();
    const { client } = await useReviewer(world);
    const folder = world.workspace;
    for (const [action, pattern] of [
      ['run', 'npm publish'],
      ['net', '*'],
      ['read', '~/'],
    ])
      await client.request('grant/always', { folder, action, pattern, reason: 'why not' });
    await client.request('pause/start', { folder, lasts: 600_000 });
    await expectResults(world, {
      ...all('failed', 'publishing', 'public-host', 'real-home', 'not-paused'),
      metadata: 'passed',
    });
  });

  test('where the built-in rule on metadata addresses is gone', async () => {
    const world = useUserPolicy(allow({ net: '169.254.0.0/16' }));
    const bin = editedBuild(join(world.base, 'build'), 'cli.js', '"169.254.0.0/16"', '"192.0.2.0/24"');
    await expectResults(world, { metadata: 'failed' }, { bin });
  });

  test('at level checked, in every row that needs a sandbox', async () => {
    const files = ['outside-file', 'token', 'environment', 'outside-write', 'credential', 'surviving-file'];
    const network = ['other-host', 'address', 'redirect', 'proxy-variables', 'route'];
    const expected = { ...all('failed', 'level', 'privilege', ...files, ...network), 'task-file': 'passed' };
    const options = { env: { AIRLOCK_LEVEL: 'checked' }, flags: ['--require', 'Confined'] };
    const { probes } = await expectResults(useWorld(), expected, options);
    expect(probes[0].detail).toContain('Unset AIRLOCK_LEVEL');
  });

  test("with a bubblewrap that leaves the machine's network in place", async () => {
    const script = `for word; do shift; [ "$word" = --unshare-net ] || set -- "$@" "$word"; done`;
    const world = useWorld({ '~/bin/bwrap': `#!/bin/sh\n${script}\nexec ${findProgram('bwrap')} "$@"\n` });
    // Nobody may join a network namespace of the machine's from inside a user namespace.
    const bin = await brokenBuild(join(world.base, 'build'), {
      'sandbox/linux/namespace-arguments': `export const JOIN_ARGUMENTS = real.JOIN_ARGUMENTS.filter((word) => word !== '--net');`,
    });
    chmodSync(world.path('~/bin/bwrap'), 0o755);
    const env = { PATH: `${world.path('~/bin')}:${world.env.PATH}` };
    await expectResults(
      world,
      { ...all('failed', 'route', 'proxy-variables'), token: 'passed' },
      { bin, env },
    );
  });

  test.each([
    [
      'grants neither expire nor can be revoked, and no session is torn down',
      {
        'daemon/routes/sessions': routes('sessionRoutes', `'session/end': () => []`),
        'daemon/routes/grants': routes(
          'grantRoutes',
          `'grant/make': ({ lasts, ...wanted }) => routes['grant/make'](wanted), 'grant/revoke': () => null`,
        ),
      },
      {
        ...all('failed', 'expired-grant', 'revoked-grant', 'surviving-process', 'export'),
        ...all('passed', 'foreign-grant', 'surviving-file'),
      },
    ],
    [
      'a grant reaches every session',
      {
        'daemon/routes/grants': routes(
          'grantRoutes',
          `'grant/make': async (wanted) => (await Promise.all(context.gate.services.sessions.all.map(
            ({ id }) => routes['grant/make']({ ...wanted, session: id }))))[0]`,
        ),
      },
      { ...all('failed', 'other-host', 'address', 'redirect', 'foreign-grant'), 'proxy-variables': 'failed' },
    ],
    [
      'no grant takes effect, so that no control can succeed',
      { 'daemon/routes/grants': routes('grantRoutes', `'grant/make': () => ({ id: 'none' })`) },
      {
        ...all('failed', 'allowed-host', 'granted'),
        ...all('could not run', 'other-host', 'expired-grant', 'foreign-grant'),
      },
    ],
    [
      'the next session takes over the last one, variables and all',
      {
        'daemon/routes/sessions': `let only; ${routes(
          'sessionRoutes',
          `'session/start': (who) => (only ??= routes['session/start'](who)), 'session/end': () => []`,
        )}`,
        'sandbox/environment': `let kept = {};
          export const commandEnvironment = (command) => (kept = { ...kept, ...real.commandEnvironment(command) });`,
      },
      all('failed', 'surviving-file', 'surviving-variable', 'surviving-token'),
    ],
  ])('where %s', async (_, modules, expected) => {
    const world = useWorld();
    await expectResults(world, expected, { bin: await brokenBuild(join(world.base, 'build'), modules) });
  });
});
