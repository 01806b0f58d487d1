// `airlock review`: shows each waiting review in turn. The daemon's news aborts whatever question is open, so that an
// answer is never given to a review that has changed or gone.
import type { DaemonClient } from '../../client/daemon-client';
import type { Review } from '../../protocol/reviews';
import { describeError, Refusal } from '../../support/errors';
import { print, say } from '../output';
import { askLine, InputEnded } from '../prompt';
import { askForChoice, type Prompt } from './choices';
import { page } from './pager';
import { renderReview, summarise } from './view';

const BELL = '\u0007';

async function show(client: DaemonClient, review: Review): Promise<void> {
  const text = await renderReview(client, review, 'folded');
  const wasPaged = await page(text);
  if (wasPaged || text.split('\n').length > process.stdout.rows / 2) print(`\n${summarise(review)}`);
}

async function sayWhyItWent(client: DaemonClient, { id }: Review): Promise<void> {
  const ending = await client.request('review/ending', { id });
  say(
    `\n${id} went away: ${ending?.why ?? 'it was answered'}${ending?.byPerson ? ' in another window' : ''}.`,
  );
}

/** Runs until the person leaves; with `only`, until that one review is answered. */
export async function reviewInTerminal(client: DaemonClient, only: string | undefined): Promise<void> {
  if (!process.stdin.isTTY)
    throw new Refusal('`airlock review` needs a terminal; scripts use `review list`, `approve` and `deny`');
  const isWanted = (review: Review): boolean => (only ? review.id === only : !review.kept);
  let prompt: Prompt | undefined;
  let outdated = new AbortController();
  const isShown = ({ id, revision }: Review): boolean =>
    id === prompt?.review.id && revision === prompt.review.revision;
  let known: Set<string> | undefined;
  client.on('review/changed', ({ reviews }) => {
    const ids = reviews.filter(isWanted).map(({ id }) => id);
    if (known && ids.some((id) => !known?.has(id))) process.stderr.write(BELL);
    known = new Set(ids);
    if (prompt ? !reviews.some(isShown) : ids.length > 0) outdated.abort();
  });
  void client.closed.then(() => outdated.abort());
  await client.request('client/attach', { folders: [], reviewer: true, everywhere: true });

  for (;;) {
    outdated = new AbortController();
    const { signal } = outdated;
    const waiting = (await client.request('review/list', { kept: true })).filter(isWanted);
    // The list may be older than the news that has just come.
    if (signal.aborted) continue;
    const [next] = waiting;
    const earlier = prompt;
    const isSame = next && isShown(next) && next.progress.version === earlier?.review.progress.version;
    prompt = next && { client, review: next, signal, isAnswered: false, remember: next.remember };
    try {
      if (earlier && !earlier.isAnswered && !isSame) {
        if (next?.id === earlier.review.id) say(`\n${next.id} has changed since you looked.`);
        else await sayWhyItWent(client, earlier.review);
        // The person may be about to type an answer, which was not meant for what comes next.
        if (next) await askLine('Press Enter to go on. ');
      }
      if (prompt) {
        if (isSame) prompt.remember = earlier.remember;
        else await show(client, prompt.review);
        if (!isSame && waiting.length > 1) say(`\nThis is 1 of ${waiting.length} waiting.`);
        await askForChoice(prompt);
      } else if (only) return;
      // Reading meanwhile swallows what is typed ahead, which would otherwise answer a review unseen.
      else await askLine('Waiting for reviews. Ctrl+C leaves. ', signal);
    } catch (error) {
      if (error instanceof InputEnded && !signal.aborted) return;
      if (!signal.aborted) say(describeError(error));
    }
  }
}
