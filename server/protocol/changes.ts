import type { Action } from './decision';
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
  /** The path under which the call wrote them, as in a review. It is another one if the file was renamed since. */
  path: string;
  /** This is set where a command wrote in place, so that they may be from a save of the person's. */
  mayBeYours?: true;
}

/** What the trace says of a call that wrote a file. */
export interface Cause {
  tool: string;
  action: Action;
  target: string;
  prompt: string | null;
  promptText: string | null;
  /**
   * A person approved the file in a `review`, perhaps as they had `edited` it, or approved only the `call`, or had made
   * a `grant`, or `accepted` it at the end of its turn. Otherwise a `standing` answer such as the lunch switch closed
   * its review, the `policy` allowed it, or `nobody` did.
   */
  approval: 'review' | 'edited' | 'call' | 'grant' | 'accepted' | 'standing' | 'policy' | 'nobody';
  approver: string | null;
  /** The rule that decided on the file. It is null where a default did. */
  rule: string | null;
  /** What answered in place of a person. */
  why?: string;
  /** Where the call landed a draft: the calls that wrote the file in it, oldest first. */
  drafters?: Drafter[];
}

export interface Drafter
  extends
    Pick<LineMark, 'call' | 'session' | 'agent' | 'time'>,
    Pick<Cause, 'tool' | 'action' | 'target' | 'prompt' | 'promptText'> {
  /** The lines that it added, as `keyOfLine` gives them. Null where no diff was recorded. */
  lines: string[] | null;
}

export interface SentPrompt {
  prompt: string;
  text: string;
  time: string;
  session: string;
  agent: string;
}

/** A prompt, with the number of files in which its turn's changes are in effect. */
export interface RewindPoint extends SentPrompt {
  files: number;
}

/** What a rewind changed, or would change. */
export interface Rewound extends Pick<SentPrompt, 'prompt' | 'text' | 'time'> {
  /** The id by which an undo can name it. */
  rewind: string;
  calls: string[];
  sessions: string[];
  /** The files that change. By-products are only counted. */
  paths: string[];
  byProducts: number;
  /** Those of `paths` that keep somebody else's edits. */
  merged: string[];
  /** Files that stay as somebody else has left them. */
  left: string[];
  /** What becomes of the agents' work with git, if they did any. */
  git: 'rewound' | 'left' | null;
  /** How many calls since the prompt have no undo data any more. */
  forgotten: number;
  mayBeYours?: true;
  /** The workspace's last landing, by which a later request can tell that nothing has landed since. */
  latest: string;
}

/** What an undo or a redo changed. */
export interface Reversed {
  call: string;
  paths: string[];
  /** This is set where it reversed a revert in the Changes view, rather than a call. */
  revert?: true;
  /** This is set where it reversed a rewind, or the undo of one. */
  rewind?: true;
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
