// The person at the governed machine, who sets Airlock up, approves every review, and does what a note advises.
import { DaemonClient } from '../../../server/client/daemon-client';
import type { Review } from '../../../server/protocol/reviews';
import { type Machine, NODE } from './machine/machine';
import type { Question, Workflow } from './workflow';

const AIRLOCK = `${NODE} /opt/airlock/airlock.js`;
const OWN_HOSTS = /localhost|127\.0\.0\.\d|\.example\.test/;

export interface SeenReview {
  /** The index of the step that was being taken. */
  step: number;
  kind: Question | 'other';
  description: string;
  isDraft: boolean;
  isCritical: boolean;
}

/** A command that a note advised, and the session that it was advised in. */
export interface Advice {
  command: string;
  session: string;
}

function kindOf({ files, action, draft }: Review): SeenReview['kind'] {
  if (files.length > 0 || draft) return 'change';
  return action === 'run' || action === 'net' ? 'send' : 'other';
}

function describeReview({ action, target, files, rule }: Review): string {
  const paths = files.slice(0, 4).map(({ path }) => path);
  if (files.length > paths.length) paths.push(`${files.length - paths.length} more`);
  return `${paths.join(', ') || `${action} ${target.split('\n')[0]}`} (rule: ${rule ?? 'the default'})`;
}

export class Person {
  readonly reviews: SeenReview[] = [];
  /** The step that the agent is taking. */
  step = 0;
  /** How long reviews have waited for an answer, in all. */
  waitedMs = 0;
  private readonly answered = new Set<string>();

  private constructor(
    private readonly machine: Machine,
    private readonly client: DaemonClient,
  ) {}

  static async setUpAirlock(machine: Machine, { initOptions = [] }: Workflow): Promise<Person> {
    await machine.script(`${AIRLOCK} init --yes --agent claude-code ${initOptions.join(' ')}`);
    const connect = () => DaemonClient.connectIfRunning(machine.outside('~/.local/state/airlock'));
    const client = (await connect()) ?? (await machine.script(`${AIRLOCK} daemon start`).then(connect))!;
    const person = new Person(machine, client);
    client.on('review/changed', ({ reviews }) => {
      // An answer fails where the review has just been withdrawn, which the step's own result then shows.
      for (const review of reviews) person.answer(review).catch(() => {});
    });
    await client.request('client/attach', { folders: [], reviewer: true, everywhere: true });
    return person;
  }

  /** The id of the agent's session, which must be open. */
  async session(): Promise<string> {
    const listed = await this.machine.script(`${AIRLOCK} session list --json`);
    return JSON.parse(listed.split('\n')[0] || '{}').id;
  }

  /** The advice was given in an earlier run, so this run's session takes the place of that one. */
  async follow({ command, session }: Advice): Promise<void> {
    const current = command.replaceAll(session, await this.session());
    await this.machine.script(current.replace(/^airlock/, AIRLOCK));
  }

  leave(): void {
    this.client.close();
  }

  private async answer(review: Review): Promise<void> {
    const { id, revision, action, target, kept } = review;
    if (kept || this.answered.has(`${id} ${revision}`)) return;
    this.answered.add(`${id} ${revision}`);
    this.reviews.push({
      step: this.step,
      kind: kindOf(review),
      description: describeReview(review),
      isDraft: review.draft !== undefined,
      isCritical: review.risk === 'critical',
    });
    // The answer is at once. Approving includes landing the change, which is Airlock's own time.
    this.waitedMs += Math.max(0, Date.now() - Date.parse(review.created));
    if (action === 'net' && !OWN_HOSTS.test(target)) await this.client.request('review/deny', { id });
    else await this.client.request('review/approve', { id, revision, replace: [], skip: [], remember: [] });
  }
}
