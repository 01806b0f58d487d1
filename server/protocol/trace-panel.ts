import type { Action, Level } from './decision';
import type { ChangeKind } from './reviews';
import type { AlertGroup, CallDetails, Result, TracedSession } from './trace';

/** A stretch of one lane, in milliseconds since 1970. `row` is the first call in it. */
export interface Mark {
  kind: Result | 'waiting';
  row: number;
  from: number;
  to: number;
}

/** In milliseconds since 1970. */
export interface Period {
  from: number;
  to: number;
}

export interface TimelineData extends Period {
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
  /** The first call that was refused something, failed or was stopped. */
  firstProblem: number | null;
  alerts: AlertGroup[];
  timeline: TimelineData;
}

/** A line of a session's list. Rows count from 0, and keep their numbers as the session grows. */
export type TraceRow = { row: number; time: string } & (
  | ({ kind: 'call'; action: string; remarks: string[]; waiting: boolean; lane: number } & Pick<
      CallDetails,
      'result' | 'sentBack' | 'target' | 'waited'
    >)
  | { kind: 'prompt' | 'notice' | 'alert'; text: string }
);

/** All that is behind one row. */
export type TraceEntry = { row: number } & (
  | {
      kind: 'call';
      call: CallDetails;
      label: string;
      prompt: string | null;
      lane: number;
      from: number;
      to: number;
    }
  | { kind: 'other'; title: string; text: string; calls: string[] }
);

/** `path`, `host` and `text` match any part, in any letter case. */
export interface RowFilter {
  result?: Result;
  /** Matches what was under way at any time in it. */
  period?: Period;
  action?: Action;
  path?: string;
  host?: string;
  text?: string;
}

export interface FoundRows {
  rows: number[];
  first: number | null;
}

/** The first few of a list, and how long it is. */
export interface Few<Item> {
  first: Item[];
  total: number;
}

/** A session in short. Each `call` is the one to look at for more. */
export interface SessionDigest {
  asked: Few<string>;
  /** What landed and was not undone. Lines are counted where a diff was recorded. */
  changed: Few<{
    path: string;
    kind: ChangeKind;
    added: number;
    removed: number;
    isUnjudged: boolean;
    call: string;
  }>;
  /** What went to a draft that the session has not landed. */
  drafted: SessionDigest['changed'];
  /** Each command line with the result of its last run, those that did not pass first. */
  ran: Few<{
    command: string;
    result: Result;
    status: number | null;
    mayHideFailure: boolean;
    times: number;
    call: string;
  }>;
  refused: Few<{ what: string; times: number; call: string }>;
  reached: Few<{ host: string; times: number; call: string }>;
}

/** The text that a rule was written in when it decided. */
export interface RuleText {
  /** The file or the preset, as a decision's `source` names it. */
  file: string;
  /** This counts from 1. */
  line: number;
  /** The text, redacted. */
  text: string;
  /** The SHA-256 of the text before redaction, with line feeds alone, by which to tell that a file has not changed. */
  digest: string;
  /** This is false where the trace has no copy, so that the text is today's. */
  isAsDecided: boolean;
}
