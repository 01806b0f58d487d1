import * as z from 'zod';
import { unlessMissing } from '../../support/errors';
import { parseJson } from '../../support/json';
import { readTail } from '../common/agent-files';

const TAIL_BYTES = 2 ** 18;
const said = z.object({
  type: z.literal('assistant.message'),
  data: z.object({ content: z.string().min(1) }),
});

/** Copilot's message at the end of a turn does not hold the model's last words, but its transcript does. */
export function closingWords(transcript: string | null | undefined): string | undefined {
  const lines = (transcript && unlessMissing(() => readTail(transcript, TAIL_BYTES).lines)) || [];
  return lines.flatMap((line) => said.safeParse(parseJson(line)).data?.data.content ?? []).at(-1);
}
