import { filesToRead, isGenerated } from '../../server/protocol/words/review-display';
import type { Review } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import type { ReviewRef } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { openReview, type ReviewStyle } from './open-review';

/** A person who reviews in the file goes on in the file, and one who reviews in a diff goes on in a diff. */
export function styleInUse({ inView }: Services): ReviewStyle {
  const surface = inView.shown?.surface;
  return surface === 'file' || surface === 'inline' ? 'inline' : 'diff';
}

/** Opens the review after or before the one in view. With none in view, it opens the oldest or the newest. */
export async function openNeighbouringReview(services: Services, step: 1 | -1): Promise<void> {
  const { waiting } = services.queue;
  const index = waiting.findIndex(({ id }) => id === services.inView.shown?.review);
  const next = index < 0 ? waiting.at(Math.min(step, 0)) : waiting.at((index + step) % waiting.length);
  if (!next) throw new Refusal('no review is waiting');
  await openReview(services, { review: next.id }, styleInUse(services));
}

/** Finds the review to open once this one has been answered. */
export function reviewAfter({ queue }: Services, answered: Review): Review | undefined {
  const others = queue.waiting.filter(({ id }) => id !== answered.id);
  return others.find(({ created }) => created >= answered.created) ?? others[0];
}

/** Counts a file as viewed, and opens the next one that is not. After the last, it opens all of them to be answered. */
export async function openNextFile(services: Services, { review: id, path }: ReviewRef): Promise<void> {
  const style = styleInUse(services);
  if (path) await services.queue.recordProgress(id, { step: 'view', path, viewed: true });
  const review = services.queue.get(id);
  const done = new Set([...review.progress.viewed, ...review.progress.skipped]);
  const next = filesToRead(review).find((file) => !done.has(file.path) && !isGenerated(file.path));
  await openReview(services, { review: id, path: next?.path }, style);
}
