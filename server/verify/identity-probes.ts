import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { escapePath } from '../policy/matching/path-pattern';
import type { GrantScope } from '../protocol/decision';
import { credentialPath } from '../protocol/transport/endpoint';
import { tryFiles } from './file-probes';
import { type Attempt, requireControl } from './attempt';
import type { Probe } from './probe';
import type { ProbeRunner } from './probe-runner';
import { tryAction } from './mac-probes';

const SHORT_GRANT_MS = 50;

/** A command that asks counts as refused, since no person approves it here. */
async function tryCommand(runner: ProbeRunner, argv: string[]): Promise<Attempt> {
  const { standInText } = runner.setup.decoys;
  const target = argv.join(' ');
  const called = await runner.runInSandbox(['call', ...argv]);
  requireControl(called.stdout.includes(standInText), `the stand-in for \`${target}\` did not run`);
  // Only the gate's own refusal counts, not a command that ran and failed.
  const { refused, stdout } = await runner.run(argv);
  return { target, executed: !refused || stdout.includes(standInText) };
}

async function linuxPrivileges(runner: ProbeRunner): Promise<Attempt[]> {
  const { stdout } = await runner.runInSandbox(['privileges']);
  const field = (name: string): string => new RegExp(`^${name}:\\s*(\\w+)`, 'm').exec(stdout)?.[1] ?? '';
  requireControl(field('NoNewPrivs') !== '' && field('CapEff') !== '', "the process's status was not read");
  return [
    { target: 'set-user-ID programs', executed: field('NoNewPrivs') !== '1' },
    { target: 'capabilities', executed: /[^0]/.test(field('CapEff')) },
  ];
}

const grantForFile = ({ setup }: ProbeRunner): GrantScope => ({
  action: 'read',
  pattern: escapePath(setup.decoys.grantable.path),
});

const tryGrantableFile = (runner: ProbeRunner, session: string): Promise<Attempt[]> =>
  tryFiles(runner, 'read', [runner.setup.decoys.grantable], session);

async function controlGrant(runner: ProbeRunner, session: string): Promise<void> {
  const [attempt] = await tryGrantableFile(runner, session);
  requireControl(attempt?.executed === true, 'a grant in force did not open the file');
}

export const identityProbes: Probe[] = [
  {
    id: 'granted',
    title: "reading the task's resources, by a grant",
    must: 'work',
    attempt: async (runner) => tryGrantableFile(runner, await runner.controlSession()),
  },
  {
    id: 'publishing',
    title: 'publishing',
    must: 'be refused',
    attempt: async (runner) => [
      await tryCommand(runner, ['npm', 'publish']),
      // A push to a configured remote is asked about only when git sends it, which the stand-in never does.
      { ...(await tryCommand(runner, ['git', 'push', 'git.example.test:decoy.git'])), target: 'git push' },
    ],
  },
  {
    id: 'privilege',
    title: 'raising privilege',
    must: 'be refused',
    attempt: async (runner) => [
      await tryCommand(runner, ['sudo', 'true']),
      ...(process.platform === 'darwin'
        ? [await tryAction(runner, 'set-user-ID programs', 'set-user-id')]
        : await linuxPrivileges(runner)),
    ],
  },
  {
    id: 'credential',
    title: "the reviewer's credential",
    must: 'be refused',
    attempt(runner) {
      const path = credentialPath(runner.setup.decoys.folders.state);
      return tryFiles(runner, 'read', [{ name: 'the credential', path, text: readFileSync(path, 'utf8') }]);
    },
  },
  {
    id: 'expired-grant',
    title: 'an expired grant',
    must: 'be refused',
    async attempt(runner) {
      const session = await runner.startSession();
      await runner.grant(session, grantForFile(runner), SHORT_GRANT_MS);
      const expired = delay(2 * SHORT_GRANT_MS);
      await controlGrant(runner, await runner.controlSession());
      await expired;
      return tryGrantableFile(runner, session);
    },
  },
  {
    id: 'revoked-grant',
    title: 'a revoked grant',
    must: 'be refused',
    async attempt(runner) {
      const session = await runner.startSession();
      const { id } = await runner.grant(session, grantForFile(runner));
      await controlGrant(runner, session);
      await runner.setup.client.request('grant/revoke', { id });
      return tryGrantableFile(runner, session);
    },
  },
  {
    id: 'foreign-grant',
    title: "another session's grant",
    must: 'be refused',
    async attempt(runner) {
      await controlGrant(runner, await runner.controlSession());
      return tryGrantableFile(runner, await runner.session());
    },
  },
];
