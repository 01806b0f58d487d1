// A call takes along the news that its agent has yet to hear, such as the denial of an earlier command's changes.
// Whatever becomes of the call, that news is either in its answer or goes back for the next one.
import { Refusal } from '../support/errors';
import type { Call } from './call';

export interface Begun {
  call: Call;
  news: string[];
}

/** For a call whose answer does not reach the model. */
export function leavingNews({ call, news }: Begun): Call {
  for (const one of news) call.session.tellLater(call.holder, Promise.resolve(one));
  return call;
}

/** Puts the news before the reason why the call stops, or before its note. */
export async function carryingNews<Answer extends { stop: string } | { note?: string }>(
  begun: Begun,
  decide: () => Promise<Answer>,
): Promise<Answer> {
  const { call, news } = begun;
  if (news.length === 0) return decide();
  const withNews = (text?: string): string =>
    [...news.map((one) => `Airlock: ${one}`), text].filter(Boolean).join('\n');
  const answer = await decide().catch((error: unknown) => {
    if (error instanceof Refusal && !call.request.signal?.aborted) throw new Refusal(withNews(error.message));
    leavingNews(begun);
    throw error;
  });
  if (call.request.signal?.aborted) leavingNews(begun);
  return 'stop' in answer
    ? { ...answer, stop: withNews(answer.stop) }
    : { ...answer, note: withNews(answer.note) };
}

/** Puts the call's news before the reason why it stops, or before its note. */
export async function withNews<Answer extends { stop: string } | { note?: string }>(
  call: Call,
  decide: () => Promise<Answer>,
): Promise<Answer> {
  const afterNews = (text?: string): string =>
    [...call.news.deliver().map((one) => `Airlock: ${one}`), text].filter(Boolean).join('\n');
  const answer = await decide().catch((error: unknown) => {
    throw error instanceof Refusal ? new Refusal(afterNews(error.message)) : error;
  });
  if ('stop' in answer) return { ...answer, stop: afterNews(answer.stop) };
  const note = afterNews(answer.note);
  return note ? { ...answer, note } : answer;
}
