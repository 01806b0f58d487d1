import * as z from 'zod';
import { ACTIONS, type Action, type GrantScope, type Risk } from './decision';
import { grantReason, lifetime } from './grants';
import type { ReviewProgress } from './review-progress';

export type ChangeKind = 'create' | 'modify' | 'delete';

export interface LineCounts {
  added: number;
  removed: number;
}

export interface ReviewFile {
  /** Relative to the workspace, with `/`; absolute for a file outside it. */
  path: string;
  kind: ChangeKind;
  /** The deleted file whose content this one carries on, if this is the new half of a rename. */
  renamedFrom?: string;
  /** Missing for what is not text. A rename counts against its old file, which itself counts as nothing. */
  lines?: LineCounts;
  /** The file changed meanwhile in a way that cannot be merged. It can only be replaced, overwritten or skipped. */
  conflict?: boolean;
  /** An editor holds unsaved text for it. It cannot be approved until that is saved or dropped. */
  unsaved?: boolean;
  /** It changed on disk while a command ran that does not name it, so the person may have changed it. */
  mayBeYours?: boolean;
  /** From a review's second round on: how the file compares with the round that was sent back. */
  sinceLastRound?: 'new' | 'changed' | 'same';
}

/** What an agent did on its way to the changes that a review shows. */
export interface TurnAccount {
  prompts: string[];
  /** The agent's last words. Null where its turn has not ended. */
  closing: string | null;
  /** The last commands that ran, oldest first, and how many ran before those. */
  commands: {
    text: string;
    status: number;
    /** A part of it may have failed although the status is 0, as before a pipe. */
    mayHideFailure: boolean;
    isAfterLastEdit: boolean;
    /** It may have checked that edit too, as `sed … && npm test` does. */
    madeLastEdit: boolean;
  }[];
  earlierCommands: number;
  ranAfterLastEdit: boolean;
  /** It rises each time that the review is sent back. */
  round: number;
}

/** The `expires` of a review that waits for as long as it takes. */
export const NEVER = '9999-12-31T00:00:00.000Z';

export interface Review {
  id: string;
  /** Rises whenever the review is shown again with other content. */
  revision: number;
  call: string;
  session: string;
  workspace: string;
  agent: string;
  /** The session's task, or the prompt that the call serves. */
  title?: string | null;
  /** The agent's name for the tool. */
  tool: string;
  action: Action;
  target: string;
  /** The call's redacted arguments, without file contents. */
  args: Record<string, unknown>;
  risk: Risk;
  rule: string | null;
  source: string | null;
  reason: string;
  created: string;
  expires: string;
  files: ReviewFile[];
  /** Whether the files land together or not at all, so that none can be skipped or replaced. */
  whole: boolean;
  /** What an approval may replace beside files: the command's text, or the tool's arguments. */
  editable: 'command' | 'args' | null;
  /** How the call can be taken back, in a sentence. */
  undo: string;
  /** What the person must know before answering, a sentence each. */
  warnings: string[];
  /** Connections that the command made, as `host:port`. */
  connections: string[];
  /** The narrowest grants that would spare this review. Empty where none can. */
  remember: GrantScope[];
  /** Denied or expired, and no agent waits; it can still be applied until `expires`. */
  kept: boolean;
  /** The id of the draft that it would land. */
  draft?: string;
  /** Set where it covers a whole turn. */
  turn?: TurnAccount;
  progress: ReviewProgress;
}

/** Why a review went away. */
export interface EndedReview {
  answer: 'approved' | 'denied' | 'expired' | 'withdrawn';
  /** False where a clock, a new grant or policy, or the agent itself ended it. */
  byPerson: boolean;
  /** A clause for a person to read, such as "the agent stopped waiting". */
  why: string;
}

/** One side of a diff. */
export interface FileSide {
  type: 'file' | 'link' | 'folder';
  size: number;
  hash: string;
  mode: number;
  /** The exact content, byte-order mark and line endings included, or a link's target. Null where large or binary. */
  text: string | null;
}

export interface FileDiff {
  path: string;
  /** Null where the file does not exist. */
  before: FileSide | null;
  after: FileSide | null;
  /** In a review, the text that the person has made of `after`. */
  edited?: string;
  /** From a review's second round on: the file as the round that was sent back had it. */
  earlier?: FileSide | null;
}

const replacement = z.union([
  /** Exactly these bytes. */
  z.strictObject({ base64: z.base64() }),
  /** Text from an editor, which has one line ending and no byte-order mark: the daemon restores both. */
  z.strictObject({ edited: z.string() }),
]);

export const approval = z.object({
  id: z.string(),
  /** The revision that the person saw. */
  revision: z.int(),
  /** The version of the progress that the person saw, whose skips and edits are then applied. */
  progress: z.int().optional(),
  replace: z.array(z.object({ path: z.string(), content: replacement })).default([]),
  skip: z.array(z.string()).default([]),
  /** Files in conflict that land as the agent proposed them, over what has changed on disk. */
  overwrite: z.array(z.string()).default([]),
  command: z.string().optional(),
  args: z.record(z.string(), z.unknown()).optional(),
  /** Grants to make. */
  remember: z.array(z.object({ action: z.enum(ACTIONS), pattern: z.string().min(1) })).default([]),
  /** How long those last; by default, for the session. */
  lasts: lifetime.optional(),
  /** Why they are made. */
  reason: grantReason.optional(),
});
export type Approval = z.output<typeof approval>;

/** The review's comments go to the agent with either answer. `revise` says whether a turn is sent back and kept; by default, it is if there are any. */
export const denial = z.object({
  id: z.string(),
  reason: z.string().max(4000).optional(),
  revise: z.boolean().optional(),
});

/** `shown-again`: something changed since the person looked, and the review still waits. */
export type AnswerResult =
  { state: 'approved' | 'denied' | 'sent-back' } | { state: 'shown-again'; why: string };
