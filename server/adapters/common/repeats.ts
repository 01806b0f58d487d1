import { sha256 } from '../../support/ids';
import { finalInput, type Session, type ToolAnswer, type ToolCall, type ToolInput } from './tool-call';

const REMEMBERED_CALLS = 200;
/** After this, a decision is made anew, since the policy may have changed. */
const REPLAYED_MS = 10_000;

export interface Earlier {
  /** The agent's id for it, or its message's stamp. */
  mark: string | undefined;
  /** Of its arguments as they came, and as they were rewritten. */
  digests: string[];
  /** The hook lines by which it has come. */
  lines: Set<string>;
  answer: Promise<ToolAnswer>;
  answered?: { time: number; answer: ToolAnswer };
}

function sorted(_name: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function digestOf({ tool, subagent }: ToolCall, input: ToolInput): string {
  return sha256(JSON.stringify([tool, subagent?.id, input], sorted));
}

/** Each session's latest calls, so that a message that comes again is known for the same call. */
export class Repeats {
  private readonly bySession = new WeakMap<Session, Earlier[]>();

  /** The same call has the same arguments, and either the same mark or a hook line that is new to it. */
  find(session: Session, message: ToolCall, line: string): Earlier | undefined {
    const digest = digestOf(message, message.input);
    const mark = message.id ?? message.stamp;
    const found = this.bySession.get(session)?.findLast((earlier) => {
      if (!earlier.digests.includes(digest)) return false;
      if (mark !== undefined && earlier.mark === mark) return true;
      return message.id === undefined && !earlier.lines.has(line) && isFresh(earlier);
    });
    found?.lines.add(line);
    return found;
  }

  async add(
    session: Session,
    message: ToolCall,
    line: string,
    answer: Promise<ToolAnswer>,
  ): Promise<ToolAnswer> {
    const digests = [digestOf(message, message.input)];
    const earlier: Earlier = { mark: message.id ?? message.stamp, digests, lines: new Set([line]), answer };
    const calls = this.bySession.get(session) ?? [];
    this.bySession.set(session, calls);
    if (calls.push(earlier) > REMEMBERED_CALLS) calls.shift();
    try {
      const given = await answer;
      earlier.answered = { time: Date.now(), answer: given };
      if (!('stop' in given) && given.input) digests.push(digestOf(message, finalInput(message, given)));
      return given;
    } catch (error) {
      digests.length = 0;
      throw error;
    }
  }
}

export function isFresh({ answered }: Earlier): boolean {
  return !answered || answered.time > Date.now() - REPLAYED_MS;
}
