import type { Action, Audit, Decision, Effect, GrantScope, Level, Scope } from './decision';
import type { ChangeKind } from './reviews';
import type { Shell } from './run';

export const OUTCOMES = ['executed', 'modified', 'denied', 'failed', 'pending'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** What came of a call, as every view shows and counts it. `trace-view/account.ts` works it out. */
export const RESULTS = [
  'executed',
  'modified',
  'failed',
  'partly-denied',
  'denied',
  'stopped',
  'undone',
  'unjudged',
  'pending',
] as const;
export type Result = (typeof RESULTS)[number];
export type Counts = Record<Result | 'attempted', number>;

export interface SessionIdentity {
  session: string;
  workspace: string;
  user: string;
  agent: string;
  task: string | null;
  conversation: string;
  sandbox: string;
  parent: string | null;
}

export interface Connection {
  host: string;
  port: number;
  /** The address that was dialled. */
  address: string | null;
  method: string | null;
  status: number | null;
  sent: number;
  received: number;
}

export interface TracedAccess {
  action: Action;
  target: string;
  effect: Effect;
  outcome: Outcome;
  rule: string | null;
  source: string | null;
  /** Why it asks or is denied. Of many changes that one rule decides, only the first has this. */
  reason?: string;
  /** This is set where the sandbox kept it from happening, and Airlock learnt of it from the command's output. */
  inferred?: true;
  /** For a file change. */
  kind?: ChangeKind;
  connection?: Connection;
  /** The hash of the policy that decided it, where that may not be its call's. */
  policy?: string;
}

/** Unified diffs of one file. `landed` is left out where nothing did. */
export interface TracedDiff {
  path: string;
  proposed: string;
  landed?: string;
}

/** A subagent's own identity, and where it came from. */
export interface Delegation {
  id: string;
  kind: string;
  /** The session, or the subagent, that started it. */
  parent: string;
  /** The call that started it. Several, where the agent did not say which; none, where no call was seen. */
  calls: string[];
  /** The scopes that bind the subagent in addition to its session's. */
  scopes: Scope[];
  expires: string;
}

/** What the gate records. The store adds the time and the chain. */
export type TraceEvent =
  | ({ type: 'session'; scopes?: Scope[]; expires?: string; labels?: string[] } & SessionIdentity)
  | { type: 'prompt'; prompt: string; text: string }
  | ({
      type: 'call';
      call: string;
      /** `<agent>/<kind>` inside a subagent. */
      agent: string;
      /** The agent's own id for the subagent that calls. */
      subagent: string | null;
      delegation?: Delegation;
      /** This is set for a command that runs outside the sandbox. */
      host?: true;
      /** The language of a command that is not Bash. */
      shell?: Shell;
      /** The draft that takes its writes, which have not landed although the call went ahead. */
      draft?: string;
      /** This is set where rules had less than everything recorded. */
      audit?: Exclude<Audit, 'full'>;
      prompt: string | null;
      level: Level;
      tool: string;
      action: Action;
      target: string;
      args: Record<string, unknown>;
      policy: string;
    } & Decision)
  | { type: 'review'; call: string; review: string }
  | {
      type: 'answer';
      call: string;
      review: string;
      answer: 'approved' | 'modified' | 'denied' | 'expired' | 'withdrawn';
      /** This is null where no person answered. */
      approver: string | null;
      reason: string | null;
      /** This is set on a denial that asks the agent to go on with its draft or its turn. */
      sentBack?: true;
      /** What an approval is bound to. */
      bound?: {
        digest: string;
        expires: string;
        files: { path: string; before: string | null; after: string | null }[];
      };
    }
  /** An access replaces an earlier one of the call with the same action and target, unless it is a connection. */
  | { type: 'accesses'; call: string; accesses: TracedAccess[]; diffs?: TracedDiff[]; policy?: string }
  /** A later outcome replaces an earlier one. Accesses still `pending` take it too. */
  | {
      type: 'outcome';
      call: string;
      outcome: Outcome;
      note?: string;
      status?: number;
      output?: string;
      /** Why a command was stopped before its end. */
      stopped?: string;
      /** What a command missed that is no access, such as a variable. */
      withheld?: string[];
    }
  /** `call` is null for a revert of less than a call. With `redo` the changes come back. It is repeated with `failed` if it came to nothing. */
  | {
      type: 'undo';
      call: string | null;
      user: string;
      paths: string[];
      redo?: true;
      failed?: string;
      /** A rewind, and the undo of one, have an event for each call, which share this id. */
      rewind?: string;
      /** A revert that takes back all that some calls changed has an event for each. */
      revert?: true;
    }
  | ({ type: 'grant'; grant: string; approver: string; reason: string; expires: string | null } & GrantScope)
  | ({ type: 'revoke'; grant: string; user: string } & Partial<GrantScope>)
  /** Airlock gives no opinion until that time. `until` is null where a person ended the pause early. */
  | { type: 'pause'; user: string; until: string | null }
  | { type: 'policy'; policy: string }
  /** `subject` is the path or host that it is about, if any. */
  | { type: 'alert'; kind: string; message: string; calls: string[]; subject?: string }
  /** `checked` names what was looked for afterwards, and `revoked` the grants that went with it. */
  | { type: 'teardown'; reason: string; problems: string[]; checked?: string[]; revoked?: string[] };

/** A call with all that was recorded about it, folded together. Its decision is the strictest of its own and its accesses'. */
export interface TracedCall extends Omit<SessionIdentity, 'workspace'>, Decision {
  id: string;
  time: string;
  level: Level;
  tool: string;
  action: Action;
  target: string;
  policy: string;
  outcome: Outcome;
  result: Result;
  /** What came of it and why, in a few sentences. */
  explanation: string;
  /** A command's exit status. */
  status: number | null;
  accesses: TracedAccess[];
  withheld: string[];
  delegation?: Delegation;
  host?: true;
  shell?: Shell;
  draft?: string;
  audit?: Exclude<Audit, 'full'>;
  undone?: boolean;
  /** It is `denied` because a person sent it back for more work. */
  sentBack?: true;
}

export interface CallDetails extends TracedCall {
  args: Record<string, unknown>;
  approver: string | null;
  /** Milliseconds spent waiting for a person. */
  waited: number;
  /** What the agent was told. */
  note: string | null;
  /** The decision on the call itself, before any of its accesses. */
  admission: Decision & { policy: string };
  stopped: string | null;
  output: string | null;
  diffs: TracedDiff[];
  subagent: string | null;
  prompt: string | null;
  /** The time of its outcome. */
  finished: string | null;
  /** How each of its reviews ended. */
  answers: {
    answer: string;
    approver: string | null;
    reason: string | null;
    sentBack?: true;
    time: string;
    waited: number;
  }[];
  undone: boolean;
}

export interface TracedSession extends SessionIdentity {
  /** The task, or else the session's first prompt: redacted, on one line and cut short. */
  title: string | null;
  started: string;
  updated: string;
  ended: boolean;
  frozen: boolean;
  /** What a person did, where the session is no agent's and only holds the record of that. */
  act: string | null;
  counts: Counts;
}

/** An event as it is stored. `seq` counts from 1 in each session; the first event also has `format`. */
export type StoredEvent = TraceEvent & {
  hash: string;
  seq: number;
  time: string;
  session: string;
  format?: number;
};

/** A session's alerts of one kind. `messages` and `calls` hold the latest few. */
export interface AlertGroup {
  kind: string;
  count: number;
  time: string;
  messages: string[];
  calls: string[];
}

/** Files or hosts, those with denials and changes first. `more` were left out. */
export interface Touched {
  entries: { name: string; done: Partial<Record<Action, number>>; denied: number }[];
  more: number;
}

/** The review of a whole draft, or of a turn whose edits have landed, is recorded as a call of its own. */
export const isReview = ({ action, tool }: Pick<TracedCall, 'action' | 'tool'>): boolean =>
  action === 'write' && (tool === 'draft' || tool === 'turn');
