import type { ChangeKind } from './reviews';

/** What one session changed, net, and nobody has kept or reverted yet. */
export interface SessionChanges {
  workspace: string;
  session: string;
  agent: string;
  /** When its last change landed. */
  time: string;
  /** Paths as in a review. */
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
