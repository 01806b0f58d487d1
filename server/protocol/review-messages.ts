import * as z from 'zod';
import { returning } from './transport/request';
import { progressStep, type ReviewProgress } from './review-progress';
import { type AnswerResult, approval, denial, type EndedReview, type FileDiff, type Review } from './reviews';

const reviewFile = z.object({ id: z.string(), path: z.string() });

export const reviewRequests = {
  /** Oldest first, for all worktrees of the folders' repositories; without folders, for every workspace. */
  'review/list': returning<Review[]>()(
    z.object({ folders: z.array(z.string()).optional(), kept: z.boolean().default(false) }),
  ),
  'review/file': returning<FileDiff>()(reviewFile),
  /** One side's bytes in base64, for previewing an image. Null where that side is no file, or is too large. */
  'review/bytes': returning<string | null>()(reviewFile.extend({ side: z.enum(['before', 'after']) })),
  'review/progress': returning<ReviewProgress>()(z.object({ id: z.string(), steps: z.array(progressStep) })),
  'review/approve': returning<AnswerResult>()(approval),
  'review/deny': returning<AnswerResult>()(denial),
  /** Why a review is no longer listed. Null where it still waits, or ended too long ago. */
  'review/ending': returning<EndedReview | null>()(z.object({ id: z.string() })),
};
