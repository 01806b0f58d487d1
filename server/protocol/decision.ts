export const ACTIONS = ['read', 'write', 'delete', 'run', 'net', 'tool', 'delegate'] as const;
export type Action = (typeof ACTIONS)[number];

export const FILE_ACTIONS = ['read', 'write', 'delete'] as const;
export type FileAction = (typeof FILE_ACTIONS)[number];

export function isFileAction(action: Action): action is FileAction {
  return action === 'read' || action === 'write' || action === 'delete';
}

export type Effect = 'allow' | 'ask' | 'deny';
export const STRICTNESS: Record<Effect, number> = { allow: 0, ask: 1, deny: 2 };

/** These go from the least risk to the most. */
export const RISKS = ['low', 'medium', 'high', 'critical'] as const;
export type Risk = (typeof RISKS)[number];

/** These go from the weakest enforcement to the strongest. */
export const LEVELS = ['checked', 'confined', 'staged'] as const;
export type Level = (typeof LEVELS)[number];

/** How much of a call is recorded. These go from the least to the most. */
export const AUDITS = ['none', 'input', 'full'] as const;
export type Audit = (typeof AUDITS)[number];

export interface Decision {
  effect: Effect;
  /** This is null where a default decided. */
  rule: string | null;
  /** `file:line` of the rule or stated default. */
  source: string | null;
  reason: string;
  risk: Risk;
}

/** What a grant covers: a pattern as it would be written in a rule of that action. */
export interface GrantScope {
  action: Action;
  pattern: string;
}

/** What a task may touch: for each action, patterns as in an `allow` rule. It covers no other action. */
export type Scope = Partial<Record<Action, string[]>>;

/** A position in a text; both parts count from 0, as in the language server protocol. */
export interface Position {
  line: number;
  character: number;
}

/** A problem in a policy file. */
export interface Finding {
  file: string;
  range: { start: Position; end: Position };
  severity: 'error' | 'warning';
  /** The code of the lint that found it. */
  code: string;
  message: string;
}

/** What a new version of a policy does differently, in sentences. */
export interface PolicyEffects {
  loosens: string[];
  tightens: string[];
  /** What is neither, and the edits that made no difference that could be found. */
  alsoChanges: string[];
}

/** What a person needs to know about the policy of one workspace. */
export interface PolicyStatus {
  /** Whether any layer has a policy. */
  governed: boolean;
  /** The hash of the policy in force. */
  hash: string;
  /** The files of every layer, and those that they extend. */
  files: string[];
  /** Errors that keep a file's present text from being in force. */
  errors: Finding[];
  /** This is set while the workspace's policy has content that nobody has trusted. */
  untrusted: { digest: string; loosens: string[]; isRemoval?: boolean } | null;
}
