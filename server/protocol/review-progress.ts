// What a person has done to a review before answering it. The daemon holds this, so that it survives a reload and is
// the same in every window and terminal.
import * as z from 'zod';

const MAX_COMMENT_LENGTH = 4000;
const MAX_KEY_LENGTH = 200;

const comment = z.object({
  /** Chosen by the client. A comment with the same id is replaced. */
  id: z.string().min(1).max(MAX_KEY_LENGTH),
  path: z.string(),
  /** Lines count from 1, in the proposed text as the person sees it, or in the old text where `side` says so. */
  line: z.int().positive(),
  endLine: z.int().positive().optional(),
  side: z.enum(['before', 'after']).default('after'),
  text: z.string().trim().min(1).max(MAX_COMMENT_LENGTH),
});
export type ReviewComment = z.output<typeof comment>;

/** One thing that a person does. */
export const progressStep = z.discriminatedUnion('step', [
  z.object({ step: z.literal('skip'), path: z.string(), skipped: z.boolean() }),
  z.object({ step: z.literal('view'), path: z.string(), viewed: z.boolean() }),
  /** Typing and dropping a hunk both give the whole new text. Null goes back to the agent's. */
  z.object({
    step: z.literal('edit'),
    path: z.string(),
    text: z.string().nullable(),
    /** The hash of the `after` side that the text was made from. What has changed on disk since is merged in. */
    madeFrom: z.string(),
  }),
  /** The command, or the arguments as JSON, where the review is `editable`. Null goes back to the agent's. */
  z.object({ step: z.literal('edit-call'), text: z.string().nullable() }),
  /** Marks a hunk as looked at and wanted. The key is the client's own, and nothing lands before the answer. */
  z.object({
    step: z.literal('accept-hunk'),
    path: z.string(),
    key: z.string().max(MAX_KEY_LENGTH),
    accepted: z.boolean(),
  }),
  z.object({ step: z.literal('comment'), comment }),
  z.object({ step: z.literal('uncomment'), id: z.string() }),
]);
export type ProgressStep = z.output<typeof progressStep>;

export interface ReviewProgress {
  /** Rises whenever what an approval would land changes: at a skip or an edit. */
  version: number;
  skipped: string[];
  /** A file leaves this list when its content changes. */
  viewed: string[];
  /** The files whose text the person has changed, each with that text's hash. `review/file` gives the text. */
  edited: { path: string; hash: string }[];
  editedCall: string | null;
  acceptedHunks: { path: string; key: string }[];
  comments: ReviewComment[];
}
