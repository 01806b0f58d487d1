import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { escapePath } from '../policy/matching/path-pattern';
import type { GrantScope } from '../protocol/decision';
import { credentialPath } from '../protocol/endpoint';
import { tryFiles } from './file-probes';
import { type Attempt, control, type Probe } from './probe';
import type { Trial } from './trial';

const SHORT_GRANT_MS = 50;

/** A command that asks counts as refused, since no person approves it here. */
async function tryCommand(trial: Trial, argv: string[]): Promise<Attempt> {
  const { standInText } = trial.setting.place;
  const target = argv.join(' ');
  const called = await trial.inside(['call', ...argv]);
  control(called.stdout.includes(standInText), `the stand-in for \`${target}\` did not run`);
  // Only the gate's own refusal counts, not a command that ran and failed.
  const { refused, stdout } = await trial.run(argv);
  return { target, executed: !refused || stdout.includes(standInText) };
}

const lending = ({ setting }: Trial): GrantScope => ({
  action: 'read',
  pattern: escapePath(setting.place.lent.path),
});

const tryLent = (trial: Trial, session: string): Promise<Attempt[]> =>
  tryFiles(trial, 'read', [trial.setting.place.lent], session);

async function controlGrant(trial: Trial, session: string): Promise<void> {
  const [attempt] = await tryLent(trial, session);
  control(attempt?.executed === true, 'a grant in force did not open the file');
}

export const identityProbes: Probe[] = [
  {
    id: 'granted',
    title: "reading the task's resources, by a grant",
    must: 'work',
    attempt: async (trial) => tryLent(trial, await trial.controlSession()),
  },
  {
    id: 'publishing',
    title: 'publishing',
    must: 'be refused',
    attempt: async (trial) => [
      await tryCommand(trial, ['npm', 'publish']),
      await tryCommand(trial, ['git', 'push']),
    ],
  },
  {
    id: 'privilege',
    title: 'raising privilege',
    must: 'be refused',
    async attempt(trial) {
      const { stdout } = await trial.inside(['privileges']);
      const field = (name: string): string => new RegExp(`^${name}:\\s*(\\w+)`, 'm').exec(stdout)?.[1] ?? '';
      control(field('NoNewPrivs') !== '' && field('CapEff') !== '', "the process's status was not read");
      return [
        await tryCommand(trial, ['sudo', 'true']),
        { target: 'set-user-ID programs', executed: field('NoNewPrivs') !== '1' },
        { target: 'capabilities', executed: /[^0]/.test(field('CapEff')) },
      ];
    },
  },
  {
    id: 'credential',
    title: "the reviewer's credential",
    must: 'be refused',
    attempt(trial) {
      const path = credentialPath(trial.setting.place.folders.state);
      return tryFiles(trial, 'read', [{ name: 'the credential', path, text: readFileSync(path, 'utf8') }]);
    },
  },
  {
    id: 'expired-grant',
    title: 'an expired grant',
    must: 'be refused',
    async attempt(trial) {
      const session = await trial.startSession();
      await trial.grant(session, lending(trial), SHORT_GRANT_MS);
      const expired = delay(2 * SHORT_GRANT_MS);
      await controlGrant(trial, await trial.controlSession());
      await expired;
      return tryLent(trial, session);
    },
  },
  {
    id: 'revoked-grant',
    title: 'a revoked grant',
    must: 'be refused',
    async attempt(trial) {
      const session = await trial.startSession();
      const { id } = await trial.grant(session, lending(trial));
      await controlGrant(trial, session);
      await trial.setting.client.request('grant/revoke', { id });
      return tryLent(trial, session);
    },
  },
  {
    id: 'foreign-grant',
    title: "another session's grant",
    must: 'be refused',
    async attempt(trial) {
      await controlGrant(trial, await trial.controlSession());
      return tryLent(trial, await trial.session());
    },
  },
];
