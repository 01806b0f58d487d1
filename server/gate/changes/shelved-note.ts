import * as z from 'zod';
import { ACTIONS, RISKS } from '../../protocol/decision';
import { identitySchema } from '../../protocol/session-messages';
import type { SessionIdentity } from '../../protocol/trace';
import type { Heading } from '../../review/subject';

/** Stored beside a shelved change set, so that a later daemon can offer it too. */
export interface ShelvedNote {
  heading: Heading;
  identity: SessionIdentity;
  /** Whether the changes land together or not at all. */
  whole: boolean;
  /** The paths that someone else changed while the command ran. */
  stale: string[];
  /** It was on disk and was put back. It may be the user's own save, so no rule keeps them from restoring it. */
  putBack?: boolean;
  /** It is on disk, and its review has no answer yet. */
  onDisk?: boolean;
  /** An agent in a draft wrote it in its own view of the home folder. */
  fromHome?: boolean;
}

const headingSchema: z.ZodType<Heading> = z.object({
  call: z.string(),
  session: z.string(),
  workspace: z.string(),
  agent: z.string(),
  title: z.string().nullish(),
  tool: z.string(),
  action: z.enum(ACTIONS),
  target: z.string(),
  args: z.record(z.string(), z.unknown()),
  risk: z.enum(RISKS),
  rule: z.string().nullable(),
  source: z.string().nullable(),
  reason: z.string(),
  editable: z.enum(['command', 'args']).nullable(),
  undo: z.string(),
  warnings: z.array(z.string()),
  connections: z.array(z.string()),
  remember: z.array(z.object({ action: z.enum(ACTIONS), pattern: z.string() })),
  kept: z.boolean(),
});

/** The note is one field of the change set's stored record, which has the format version. */
export const shelvedNoteSchema: z.ZodType<ShelvedNote> = z.object({
  heading: headingSchema,
  identity: identitySchema,
  whole: z.boolean(),
  stale: z.array(z.string()),
  putBack: z.boolean().optional(),
  onDisk: z.boolean().optional(),
  fromHome: z.boolean().optional(),
});
