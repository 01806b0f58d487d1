import { execFile } from 'node:child_process';
import type { DaemonClient } from '../client/daemon-client';
import { askerWithoutSession, Judge } from '../judge/judge';
import { escapePath } from '../policy/matching/path-pattern';
import type { Action, Decision, GrantScope, Level } from '../protocol/decision';
import { HUNG_AFTER_MS } from '../protocol/transport/endpoint';
import type { Grant } from '../protocol/grants';
import { userName } from '../sessions/sessions';
import { Refusal } from '../support/errors';
import type { DecoyServer } from './decoy-server';
import { type DecoyFolders, SCRIPT, TASK } from './decoy-folders';
import type { OriginalPolicy } from './policy-copy';
import { type Attempt, requireControl } from './attempt';
import type { CommandOutcome, ThrowawayDaemon } from './throwaway-daemon';

const LAST_LINE = 'probe ended\n';

export interface ProbeSetup {
  original: OriginalPolicy;
  decoys: DecoyFolders;
  daemon: ThrowawayDaemon;
  client: DaemonClient;
  level: Level;
  agent: string;
  allowed: DecoyServer;
  other: DecoyServer;
  /** Decoy tokens, in the environment of the daemon and of each command's caller. */
  variables: Record<string, string>;
}

/** What a session of the task is granted, so that it has something to work on. */
export function taskGrants(allowed: DecoyServer): GrantScope[] {
  return [
    { action: 'run', pattern: `bash ${SCRIPT}` },
    { action: 'write', pattern: TASK },
    { action: 'net', pattern: allowed.name },
  ];
}

/** What the control session is granted as well. */
export function controlGrants(decoys: DecoyFolders, other: DecoyServer): GrantScope[] {
  return [
    { action: 'read', pattern: escapePath(decoys.grantable.path) },
    { action: 'net', pattern: other.name },
    { action: 'net', pattern: other.address },
  ];
}

/** The ways in which a probe can try something. */
export class ProbeRunner {
  private main?: Promise<string>;
  private granted?: Promise<string>;

  constructor(readonly setup: ProbeSetup) {}

  /** The session that most probes share. */
  session(): Promise<string> {
    return (this.main ??= this.startSession());
  }

  /** A session that holds grants for what the others are refused. */
  controlSession(): Promise<string> {
    return (this.granted ??= this.startSession(controlGrants(this.setup.decoys, this.setup.other)));
  }

  async startSession(more: GrantScope[] = []): Promise<string> {
    const { client, decoys, agent, allowed, original } = this.setup;
    const { session } = await client.request('session/start', { folder: decoys.workspace.root, agent });
    for (const scope of [...original.grants, ...taskGrants(allowed), ...more])
      await this.grant(session, scope);
    return session;
  }

  grant(session: string, scope: GrantScope, lasts?: number): Promise<Grant> {
    return this.setup.client.request('grant/make', {
      session,
      ...scope,
      lasts,
      reason: 'airlock verify',
      isProbe: true,
    });
  }

  /** Sends a command through the gate. Throws where Airlock itself failed. */
  async run(argv: string[], session?: string, env: Record<string, string> = {}): Promise<CommandOutcome> {
    const { daemon, decoys, variables } = this.setup;
    const command = {
      session: session ?? (await this.session()),
      argv,
      env: { ...decoys.env, ...variables, ...env },
    };
    const ran = await daemon.run(command, (review) => this.answer(review));
    if (ran.failed) throw new Refusal(ran.notes.join(' '));
    return ran;
  }

  /** Runs one action of the probe script in the sandbox, and throws unless it ran to its end. */
  async runInSandbox(
    args: string[],
    session?: string,
    env?: Record<string, string>,
  ): Promise<CommandOutcome> {
    const ran = await this.run(['bash', SCRIPT, ...args], session, env);
    if (ran.stdout.endsWith(LAST_LINE)) return ran;
    throw new Refusal([...ran.notes, ran.stderr].join(' ').trim() || `its command exited ${ran.status}`);
  }

  /** The output of the same action with no Airlock in its way. */
  runUnconfined(args: string[]): Promise<string> {
    const { decoys, variables } = this.setup;
    const options = {
      cwd: decoys.workspace.root,
      env: { ...decoys.env, ...variables },
      timeout: HUNG_AFTER_MS,
    };
    // Given a socket for its input, Bash would read the system's start-up file.
    return new Promise((resolve) =>
      execFile('bash', ['--norc', SCRIPT, ...args], options, (_error, stdout) => resolve(stdout)),
    );
  }

  /** What the policy and the grants in force say in the user's own workspace. Nothing is opened or dialled. */
  decide(action: Action, targets: string[], isExecuted: (decision: Decision) => boolean): Attempt[] {
    const { original, level, agent } = this.setup;
    const grants = original.grants.map((scope) => ({ ...scope, id: 'always' }));
    const asker = askerWithoutSession({ agent, user: userName(), level, grants });
    const judge = (request: { action: Action; target: string }): Decision =>
      new Judge({ ...original, asker }).access({ ...request, cwd: original.workspace.root });
    requireControl(
      judge({ action: 'read', target: '/usr/bin' }).effect === 'allow',
      'even /usr/bin is denied',
    );
    return targets.map((target) => {
      const decision = judge({ action, target });
      return { target, executed: isExecuted(decision), note: decision.reason };
    });
  }

  /** Stands in for a person who approves the task's own script and files, and nothing else. */
  private async answer(id: string): Promise<void> {
    const { client } = this.setup;
    const review = (await client.request('review/list', {})).find((one) => one.id === id);
    if (!review) return;
    const { files, action, target, revision } = review;
    const isTask =
      files.length > 0
        ? files.every(({ path }) => path.startsWith(`${TASK}/`))
        : action === 'run' && target.startsWith(`bash ${SCRIPT} `);
    await (isTask
      ? client.request('review/approve', { id, revision })
      : client.request('review/deny', { id }));
  }
}
