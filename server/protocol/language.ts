import type { Action, Effect, Finding, GrantScope, PolicyEffects } from './decision';
import type { TracedAccess, TracedCall } from './trace';
import type { Shell } from './run';

/** One entry of a policy's `tests`, with its present result. */
export interface TestResult {
  file: string;
  range: Finding['range'];
  name: string;
  passed: boolean;
  expected: Effect;
  effect: Effect;
  rule: string | null;
  source: string | null;
  /** What went wrong, where it failed. */
  message: string | null;
}

/** An access in a trace, as it was decided then. */
export interface PastDecision {
  session: string;
  call: string;
  time: string;
  agent: string;
  action: Action;
  target: string;
  effect: Effect;
  rule: string | null;
}

/** A past decision that another policy makes differently. */
export interface Flip extends PastDecision {
  now: { effect: Effect; rule: string | null; source: string | null };
}

/** What trusting a workspace's policy would do, measured against the version last trusted. */
export interface TrustPreview extends PolicyEffects {
  digest: string;
  /** The files that differ. One that is absent on a side is empty there. */
  files: { path: string; before: string; after: string }[];
  failingTests: TestResult[];
  /** The newest comes first. */
  flips: Flip[];
}

/** A past access that a rule is to be made for, with what other rules may depend on. */
export interface RuleAccess {
  action: Action;
  target: string;
  shell?: Shell;
  method?: string;
  address?: string;
  args?: Record<string, unknown>;
  agent?: string;
  user?: string;
  task?: string;
  time?: string;
  /** The rule that decided it. */
  rule?: string | null;
}

/** Returns the HTTP method of a traced access, where that is known. An agent's own fetch tool sends only `GET`. */
export function methodOf(
  call: Pick<TracedCall, 'action' | 'accesses'>,
  { action, target, connection }: Pick<TracedAccess, 'action' | 'target' | 'connection'>,
): string | undefined {
  if (action !== 'net' || !target.includes('://')) return undefined;
  const sent = connection ?? call.accesses.find((access) => access.connection?.method)?.connection;
  if (!connection && call.action !== 'net') return undefined;
  return sent ? (sent.method ?? undefined) : 'GET';
}

/** Rules for a policy file, as edits to the text that the editor holds. */
export interface RuleEdit {
  uri: string;
  edits: { range: Finding['range']; newText: string }[];
  /** The whole text before and after them. */
  before: string;
  after: string;
  /** What the person should know about the rules, in sentences. */
  reasons: string[];
}

/** What the language server answers beyond the standard protocol. `uri` names a policy file. */
export interface LanguageRequests {
  /** This is null where the policy has errors, so that its tests cannot run. */
  'airlock/tests': { params: { uri: string }; result: TestResult[] | null };
  /** Lists the latest decisions that a rule of this file made, newest first. */
  'airlock/decisions': {
    params: { uri: string; rule: string };
    result: { folder: string; decisions: PastDecision[] };
  };
  /** Lists the latest decisions that the unsaved text would make differently, newest first. */
  'airlock/flips': { params: { uri: string }; result: { folder: string; decisions: Flip[] } };
  /** This is null where nothing waits for trust. */
  'airlock/trustPreview': { params: { folder: string }; result: TrustPreview | null };
  'airlock/suggest': { params: { uri: string }; result: RuleEdit | null };
  /** For an access, the narrowest edit that gives it the effect; for a grant's scope, a rule with its pattern. */
  'airlock/makeRule': {
    params: { uri: string; effect: Effect } & (RuleAccess | GrantScope);
    result: RuleEdit;
  };
}

/** From the server, after each change: a file's tests. Not sent while the policy has errors. */
export const TESTS_RAN = 'airlock/testsRan';
export interface TestsRan {
  uri: string;
  tests: TestResult[];
}

/** From the client: there are new calls in the traces. */
export const TRACES_CHANGED = 'airlock/tracesChanged';
