import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { absolutePath } from '../common/tool-call';
import { readTail } from '../common/agent-files';

/** The settings that the user chose in Codex for a turn. Hook messages leave them out, but the transcript has them. */
export interface Turn {
  /** Where Codex was started, whatever folder a call names. */
  folder?: string;
  readOnly?: boolean;
  offline?: boolean;
  /** Whether Codex asks before every change, and before any command that it does not know. */
  asksAlways?: boolean;
}

/** How a hook message names its turn. */
interface TurnName {
  transcript_path?: string | null;
  turn_id?: string;
}

const KIND = 'turn_context';
const TAIL_SIZES = [2 ** 18, 2 ** 22, 2 ** 26] as const;
const REMEMBERED_TURNS = 100;

const record = z.object({
  type: z.literal(KIND),
  payload: z.object({
    cwd: absolutePath,
    approval_policy: z.unknown().optional(),
    permission_profile: z.object({ network: z.unknown().optional() }).nullish(),
    sandbox_policy: z.object({ type: z.string() }).optional(),
  }),
});

const interruption = z.object({
  timestamp: z.string(),
  payload: z.object({
    type: z.literal('turn_aborted'),
    reason: z.literal('interrupted'),
    turn_id: z.string().nullish(),
  }),
});

function lastTurnIn(lines: string[]): Turn | undefined {
  for (const line of lines.toReversed()) {
    const found = line.includes(`"type":"${KIND}"`) && record.safeParse(JSON.parse(line)).data?.payload;
    if (!found) continue;
    const readOnly = found.sandbox_policy?.type === 'read-only';
    const offline = found.permission_profile?.network === 'restricted';
    return { folder: found.cwd, readOnly, offline, asksAlways: found.approval_policy === 'untrusted' };
  }
  return undefined;
}

function readTurn(transcript: string): Turn | undefined {
  for (const window of TAIL_SIZES) {
    const { lines, isWhole } = readTail(transcript, window);
    const turn = lastTurnIn(lines);
    if (turn || isWhole) return turn;
  }
  return undefined;
}

/** Whether the user has interrupted this turn, or a later one after the time `since`. */
export function wasInterrupted({ transcript_path, turn_id }: TurnName, since: number): boolean {
  if (!transcript_path) return false;
  return readTail(transcript_path, TAIL_SIZES[0])
    .lines.filter((line) => line.includes('"turn_aborted"'))
    .flatMap((line) => interruption.safeParse(JSON.parse(line)).data ?? [])
    .some(({ timestamp, payload }) => payload.turn_id === turn_id || Date.parse(timestamp) >= since);
}

/** Remembers recent turns, so that a transcript is read once a turn and not once a call. */
export class Turns {
  private readonly known = new LRUCache<string, Turn>({ max: REMEMBERED_TURNS });

  /** Gives an empty turn where there is no transcript, or it cannot be read. */
  of({ transcript_path, turn_id }: TurnName): Turn {
    if (!transcript_path) return {};
    const key = `${turn_id} ${transcript_path}`;
    try {
      const turn = this.known.get(key) ?? readTurn(transcript_path);
      if (turn) this.known.set(key, turn);
      return turn ?? {};
    } catch {
      return {};
    }
  }
}
