import { describeError, Refusal } from '../support/errors';
import { logError } from '../support/log';
import type { Call } from './call';

/** Puts the call's news before the reason why it stops, or before its note. */
export async function withNews<Answer extends { stop: string } | { note?: string }>(
  call: Call,
  decide: () => Promise<Answer>,
): Promise<Answer> {
  const afterNews = (text?: string): string =>
    [...call.news.deliver().map((one) => `Airlock: ${one}`), text].filter(Boolean).join('\n');
  const answer = await decide().catch((error: unknown) => {
    if (error instanceof Refusal) throw new Refusal(afterNews(error.message));
    if (call.request.signal?.aborted) throw error;
    // Further out, nobody knows which call failed.
    logError(error, call.id);
    throw new Refusal(describeError(error), { cause: error });
  });
  if ('stop' in answer) return { ...answer, stop: afterNews(answer.stop) };
  const note = afterNews(answer.note);
  return note ? { ...answer, note } : answer;
}
