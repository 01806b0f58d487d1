import { filesToRead } from '../../server/protocol/words/review-display';
import type { Review, ReviewFile } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import { type Comparison, MOST_FILES_IN_A_TAB, showComparisons } from '../editor/tabs';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { shownSides, textName } from '../text/file-sides';
import { whoAsks } from '../text/review-words';

export function changedSinceLastRound(review: Review): ReviewFile[] {
  return filesToRead(review).filter(({ sinceLastRound = 'same' }) => sinceLastRound !== 'same');
}

/** Opens what the agent has done since the review was sent back. The right side is the proposal, so it takes comments. */
export async function showSinceLastRound(
  { daemon, documents, proposals }: Services,
  review: Review,
): Promise<void> {
  const files = changedSinceLastRound(review);
  if (files.length === 0) throw new Refusal('no file has changed since an earlier round');

  async function compare({ path }: ReviewFile): Promise<Comparison> {
    const proposal = await proposals.load(review.id, path);
    const { earlier, ...diff } = await daemon.request('review/file', { id: review.id, path });
    const after = proposal.uri('after');
    if (earlier === undefined) return { label: after, before: proposal.uri('before'), after };
    const { before, isText } = shownSides({ ...diff, before: earlier });
    return {
      label: after,
      before: documents.put(textName(path, isText), `${review.id}:earlier`, before),
      after,
    };
  }

  const comparisons = await Promise.all(files.slice(0, MOST_FILES_IN_A_TAB).map(compare));
  await showComparisons(plainLabel(`Since the last round (${whoAsks(review)})`, 50), comparisons, {
    of: files.length,
  });
}
