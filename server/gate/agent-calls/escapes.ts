// A call escapes when the agent carries it out in a form that Airlock did not admit, as after another hook has
// rewritten it. Only the agent's report on the call shows that. It is then an alert, and the rest of the turn
// is refused. To raise no false alarm, this remembers what each session was allowed to do unwrapped.
import { LRUCache } from 'lru-cache';
import type { Session } from '../../sessions/session';
import { sha256 } from '../../support/ids';
import { logError } from '../../support/log';
import { noteEscaped } from '../../support/escaped-agents';
import type { Services } from '../services';

const REMEMBERED_CALLS = 1000;

/** What is known of one session's calls since this daemon first saw one. */
class Admissions {
  /** Why its calls are refused until the user's next prompt. */
  stopped: string | undefined;
  /** The run ticket of each command, by the agent's id for the call. */
  readonly tickets = new LRUCache<string, string>({ max: REMEMBERED_CALLS });
  private readonly excused = new LRUCache<string, true>({ max: REMEMBERED_CALLS });

  /** Notes that the agent's own tool may go ahead with what these words name. */
  excuse(...words: string[]): void {
    this.excused.set(sha256(words.join('\0')), true);
  }

  withdraw(...words: string[]): void {
    this.excused.delete(sha256(words.join('\0')));
  }

  isExcused(...words: string[]): boolean {
    return this.excused.has(sha256(words.join('\0')));
  }
}

const DISMISSED =
  'The user ended this session. Nothing more is allowed until their next prompt. Stop, and wait for it.';

export class Escapes {
  /** The conversations whose session a person has ended, and that have had no prompt since. */
  private readonly dismissed = new LRUCache<string, true>({ max: REMEMBERED_CALLS });

  constructor(private readonly services: Pick<Services, 'traces' | 'folders' | 'statusChanged'>) {}

  /** Gives undefined where the session has had no call or prompt. A report is then about a call from before it. */
  known(session: Session): Admissions | undefined {
    return session.attachments.find(Admissions);
  }

  of(session: Session): Admissions {
    return session.attachments.of(Admissions);
  }

  /** The user has sent a prompt, so a stopped turn is over. */
  resume(session: Session | undefined): void {
    if (!session) return;
    this.of(session).stopped = undefined;
    this.dismissed.delete(session.state.identity.conversation);
  }

  /** Stops the turn of a session that a person ends. Its agent's next call would otherwise just start another. */
  dismiss(session: Session): void {
    this.dismissed.set(session.state.identity.conversation, true);
  }

  /** A frozen or expired session has a reason of its own, which no prompt lifts. */
  wasDismissed({ halt, state }: Session): boolean {
    return !halt && this.dismissed.has(state.identity.conversation);
  }

  /** Why the session's calls are refused until the user's next prompt, if they are. */
  whyStopped(session: Session): string | undefined {
    return this.wasDismissed(session) ? DISMISSED : this.known(session)?.stopped;
  }

  /** Stops the turn and records the alert. Returns what the agent and its user are told. */
  async raise(session: Session, what: string, calls: string[]): Promise<string> {
    const { traces, folders, statusChanged } = this.services;
    const message = `${what} Look for another hook that rewrites calls; \`airlock doctor\` lists those that it finds.`;
    const told = `Airlock: ${message} Nothing more is allowed in this turn. Stop, and tell the user.`;
    const admissions = this.of(session);
    // Two hook lines may bring one report.
    if (admissions.stopped === told) return told;
    admissions.stopped = told;
    try {
      await traces.append(session.workspace.root, session.id, {
        type: 'alert',
        kind: 'escaped',
        message,
        calls,
      });
      noteEscaped(folders, session.state.identity.agent);
    } catch (error) {
      // The turn must stop even where the disk is full.
      logError(error);
    }
    statusChanged();
    return told;
  }
}
