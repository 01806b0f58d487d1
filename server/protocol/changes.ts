import type { ChangeKind } from './reviews';

/** The net changes of one session that nobody has accepted or reverted yet. */
export interface SessionChanges {
  workspace: string;
  session: string;
  agent: string;
  /** When its last change landed. */
  time: string;
  /** Paths are spelled as in a review. */
  files: { path: string; kind: ChangeKind }[];
}

/** Lines that an agent wrote, counted from 0, `end` excluded. Where it only removed lines, `end` equals `start`. */
export interface LineMark {
  start: number;
  end: number;
  call: string;
  session: string;
  agent: string;
  time: string;
}

/** What an undo or a redo changed. */
export interface Reversed {
  call: string;
  paths: string[];
  /** This is set where it reversed a revert in the Changes view, rather than a call. */
  revert?: true;
  /** This is set where the agent's changes came back, rather than went. */
  restores?: true;
  /** This is set where changes went that a command made in place, so that a person's save may be among them. */
  mayBeYours?: true;
}

/** What an undo or a redo would change. */
export interface NextReversal extends Reversed {
  session: string;
}

export const MAY_BE_YOURS =
  'Some of these changes may be yours. A copy is kept, and a redo brings them back.';
