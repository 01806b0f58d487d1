import type { Action, Level } from './decision';
import type { AlertGroup, CallDetails, Outcome, TracedSession } from './trace';

/** A stretch of one lane, in milliseconds since 1970. `row` is the first call in it. */
export interface Mark {
  kind: Outcome | 'waiting';
  row: number;
  from: number;
  to: number;
}

export interface TimelineData {
  from: number;
  to: number;
  lanes: { name: string; marks: Mark[] }[];
}

/** What the Trace panel shows before any row. Its size does not depend on the session's length. */
export interface TraceOverview {
  session: TracedSession;
  level: Level | null;
  policy: string | null;
  /** Not ended, and recently active or waiting for a person. */
  live: boolean;
  rows: number;
  /** The first call that was denied something or failed. */
  firstProblem: number | null;
  alerts: AlertGroup[];
  timeline: TimelineData;
}

/** A line of a session's list. Rows count from 0, and keep their numbers as the session grows. */
export type TraceRow = { row: number; time: string } & (
  | ({ kind: 'call'; refused: number; waiting: boolean; paused: boolean; lane: number } & Pick<
      CallDetails,
      'outcome' | 'action' | 'target' | 'waited'
    >)
  | { kind: 'prompt' | 'notice' | 'alert'; text: string }
);

/** All that is behind one row. */
export type TraceEntry = { row: number } & (
  | { kind: 'call'; call: CallDetails; lane: number; from: number; to: number }
  | { kind: 'other'; title: string; text: string; calls: string[] }
);

/** `path`, `host` and `text` match any part, in any letter case. */
export interface RowFilter {
  /** `denied` also matches a call with a denied access. */
  outcome?: Outcome;
  action?: Action;
  path?: string;
  host?: string;
  text?: string;
}
