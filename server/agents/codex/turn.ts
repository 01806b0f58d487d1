import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { absolutePath } from '../common/tool-call';

/** The settings that the user chose in Codex for a turn. Hook messages leave them out, but the transcript has them. */
export interface Turn {
  /** Where Codex was started, whatever folder a call names. */
  folder?: string;
  readOnly?: boolean;
  offline?: boolean;
  /** Whether Codex asks before every change, and before any command that it does not know. */
  asksAlways?: boolean;
}

const KIND = 'turn_context';
const TAIL_SIZES = [2 ** 18, 2 ** 22, 2 ** 26];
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

function lastTurnIn(text: string): Turn | undefined {
  for (const line of text.split('\n').slice(0, -1).reverse()) {
    const found = line.includes(`"type":"${KIND}"`) && record.safeParse(JSON.parse(line)).data?.payload;
    if (!found) continue;
    const readOnly = found.sandbox_policy?.type === 'read-only';
    const offline = found.permission_profile?.network === 'restricted';
    return { folder: found.cwd, readOnly, offline, asksAlways: found.approval_policy === 'untrusted' };
  }
  return undefined;
}

function readTurn(transcript: string): Turn | undefined {
  const file = openSync(transcript, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const { size } = fstatSync(file);
    for (const window of TAIL_SIZES) {
      const tail = Buffer.alloc(Math.min(size, window));
      readSync(file, tail, 0, tail.length, size - tail.length);
      const turn = lastTurnIn(tail.toString('utf8', size > window ? tail.indexOf('\n') + 1 : 0));
      if (turn || size <= window) return turn;
    }
    return undefined;
  } finally {
    closeSync(file);
  }
}

/** Remembers recent turns, so that a transcript is read once a turn and not once a call. */
export class Turns {
  private readonly known = new LRUCache<string, Turn>({ max: REMEMBERED_TURNS });

  /** Gives an empty turn where there is no transcript, or it cannot be read. */
  of({ transcript_path, turn_id }: { transcript_path?: string | null; turn_id?: string }): Turn {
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
