// One call can reach Airlock more than once: an agent may retry a hook, or load Airlock's hook from two settings
// files. Each session remembers its latest calls, so that a repeat gets the first answer and nobody is asked twice.
import type { Session } from '../../gate';
import { sha256, sortedKeys } from '../../support/ids';
import { finalInput, type ToolAnswer, type ToolCall, type ToolInput } from './tool-call';

const REMEMBERED_CALLS = 200;
/** An answer older than this is not given again, since the policy may have changed. */
const REPLAYED_MS = 10_000;

export const ALREADY_LET_THROUGH: ToolAnswer = {
  stop: 'Airlock: this very call came before and was let through, so it is not carried out again.',
  landed: true,
};

export function digestOf({ tool, subagent }: ToolCall, input: ToolInput): string {
  return sha256(JSON.stringify([tool, subagent?.id, input], sortedKeys));
}

/** One call, with every message that has come for it. All of those messages share one answer. */
export class RepeatableCall {
  /** The hook lines by which it has come. */
  readonly lines = new Set<string>();
  /** The agent's id for the call, or else the stamp of its message. */
  private readonly idOrStamp: string | undefined;
  /** The digests of the arguments as they came and, last, as they are to run. A later hook may be shown either. */
  private readonly digests: string[];
  private readonly abandoned = new AbortController();
  private waiting = 0;
  private answer: Promise<ToolAnswer>;
  private answered?: { time: number; wentAhead: boolean };

  constructor(message: ToolCall, decide: (signal: AbortSignal) => Promise<ToolAnswer>) {
    this.idOrStamp = message.id ?? message.stamp;
    this.digests = [digestOf(message, message.input)];
    this.answer = decide(this.abandoned.signal).then(
      (answer) => {
        const wentAhead = !('stop' in answer);
        if (wentAhead && answer.input) this.digests.push(digestOf(message, finalInput(message, answer)));
        // A denial that only says that nobody was waiting any more must not be given again.
        if (!wentAhead && !answer.landed && this.abandoned.signal.aborted) this.digests.length = 0;
        this.answered = { time: Date.now(), wentAhead };
        return answer;
      },
      (error: unknown) => {
        this.digests.length = 0;
        throw error;
      },
    );
  }

  get isFresh(): boolean {
    return !this.answered || this.answered.time > Date.now() - REPLAYED_MS;
  }

  /**
   * Whether a message is for this call: it has the same arguments, and either the same id or stamp or a new hook
   * line.
   */
  matches(message: ToolCall, digest: string, line: string): boolean {
    if (!this.digests.includes(digest) || (this.abandoned.signal.aborted && !this.answered)) return false;
    if (this.idOrStamp !== undefined && this.idOrStamp === (message.id ?? message.stamp)) return true;
    return message.id === undefined && !this.lines.has(line) && this.isFresh;
  }

  /** Waits for the answer. The call's review is withdrawn only when every hook that waits for it has gone. */
  async waitFor(line: string, signal: AbortSignal): Promise<ToolAnswer> {
    const leave = (): void => {
      if (--this.waiting === 0) this.abandoned.abort();
    };
    this.lines.add(line);
    this.waiting++;
    if (signal.aborted) leave();
    signal.addEventListener('abort', leave);
    try {
      return await this.answer;
    } finally {
      signal.removeEventListener('abort', leave);
    }
  }

  /** If this report is about the call, its tool has run, and a further message must not make it run again. */
  reported({ id }: ToolCall, digest: string): void {
    if (
      this.answered?.wentAhead &&
      (id === undefined ? this.digests.at(-1) === digest : id === this.idOrStamp)
    )
      this.answer = Promise.resolve(ALREADY_LET_THROUGH);
  }
}

/** A session's latest calls, by which a message that comes again is known for the same call. */
export class RecentCalls {
  private readonly calls: RepeatableCall[] = [];

  find(message: ToolCall, line: string): RepeatableCall | undefined {
    const digest = digestOf(message, message.input);
    return this.calls.findLast((earlier) => earlier.matches(message, digest, line));
  }

  add(earlier: RepeatableCall): RepeatableCall {
    if (this.calls.push(earlier) > REMEMBERED_CALLS) this.calls.shift();
    return earlier;
  }

  reported(message: ToolCall): void {
    const digest = digestOf(message, message.input);
    for (const earlier of this.calls) earlier.reported(message, digest);
  }
}

class LastStamps {
  readonly byEvent = new Map<string, string>();
}

/** Whether a second hook line is bringing an event again that is no call, such as a prompt. */
export function isRepeatedEvent(session: Session, event: string, stamp: string | undefined): boolean {
  if (stamp === undefined) return false;
  const { byEvent } = session.attachments.of(LastStamps);
  const last = byEvent.get(event);
  byEvent.set(event, stamp);
  return last === stamp;
}
