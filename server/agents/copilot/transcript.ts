import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import { unlessMissing } from '../../support/errors';
import { parseJson } from '../../support/json';
import { readTail } from '../common/agent-files';

const TAIL_BYTES = 2 ** 18;
const FLUSH_MS = 2000;
const said = z.object({
  type: z.literal('assistant.message'),
  data: z.object({ content: z.string().min(1) }),
});
const stopping = z.object({
  type: z.literal('hook.start'),
  data: z.object({ hookType: z.literal('agentStop') }),
});
const aborted = z.object({ type: z.literal('abort') });

function lastEvents(transcript: string | null | undefined): unknown[] {
  const lines = (transcript && unlessMissing(() => readTail(transcript, TAIL_BYTES).lines)) || [];
  return lines.filter(Boolean).map((line) => parseJson(line));
}

/**
 * Copilot's message at the end of a turn does not hold the model's last words, but its transcript does. That is written
 * a moment later, and is complete once it ends with the start of this hook.
 */
export async function closingWords(transcript: string | null | undefined): Promise<string | undefined> {
  const deadline = Date.now() + FLUSH_MS;
  let events = lastEvents(transcript);
  while (events.length > 0 && !stopping.safeParse(events.at(-1)).success && Date.now() < deadline) {
    await delay(25);
    events = lastEvents(transcript);
  }
  return events.flatMap((event) => said.safeParse(event).data?.data.content ?? []).at(-1);
}

/** After Ctrl+C, Copilot notes that, and then waits for its hook to end. */
export function wasInterrupted(transcript: string | null | undefined): boolean {
  return aborted.safeParse(lastEvents(transcript).at(-1)).success;
}
