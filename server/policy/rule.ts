import type { RuleSpec } from '../../policy-schema/schema';
import type { Period } from '../../policy-schema/values';
import {
  type Action,
  ACTIONS,
  type FileAction,
  type GrantScope,
  isFileAction,
  type Level,
  type Scope,
} from '../protocol/decision';
import type { SimpleCommand } from '../shell/command';
import type { Endpoint } from './matching/endpoint';

export interface Rule extends RuleSpec {
  /** Where the rule is written, as `file:line`. */
  source: string | null;
  /** Names the rule across edits of its file, so that a limit keeps its count. */
  key: string;
  origin: 'built-in' | 'preset' | 'file' | 'grant';
  /** This is set where nobody has trusted it, so that it opens nothing. */
  untrusted?: boolean;
  /** A further condition of a built-in rule, which the format has no words for. */
  holds?(access: Access, asker: Asker): boolean;
}

export interface Match {
  rule: Rule;
  /** This is false where it matches only by implication, and so cannot open what a default denies. */
  direct: boolean;
  /** This is set where it would match if a word that cannot be known were the right one. */
  guessed?: boolean;
  /** This is set where the command may not be the program that the rule means, such as `./git` for `git`. */
  loose?: boolean;
}

/** The kinds of change that `routine.ts` spares a review. */
export type Routine = 'git-content' | 'git-records' | 'by-products';

export interface FileAccess {
  action: FileAction;
  /** This path is canonical. */
  path: string;
  /** The other spellings that lead there through links. */
  aliases: string[];
  isFolder: boolean;
  /** This is null where git could not say. */
  ignored(): boolean | null;
  /** Whether an install or a build wrote it. Unset for an agent's own edit. */
  isInstalled?: () => boolean;
  /** The kind of routine change that a command made, if it is one. */
  routine?: () => Routine | undefined;
  /** This is set where git made the path as one of the user's own branches has it, and holds what was there. */
  isOnBranch?: boolean;
  contents?: () => { before: string | null; after: string | null };
}

export type Access =
  | FileAccess
  | { action: 'run'; command: SimpleCommand }
  | { action: 'net'; endpoint: Endpoint }
  | { action: 'tool' | 'delegate'; name: string; args: Record<string, unknown> };

/** Who asks, when, and what their session has done and been granted so far. */
export interface Asker {
  agent?: string;
  user?: string;
  task?: string;
  labels: string[];
  time: Date;
  level: Level;
  /** This path is canonical. */
  tempFolder?: string;
  grants: (GrantScope & { id: string })[];
  /** An access must be inside each of these scopes. */
  scopes?: Scope[];
  /** Why all is denied: the session is frozen, or its time is up. */
  halt?: string | null;
  owns(path: string): boolean;
  used(limitKey: string, per: Period): number;
}

export function isFileAccess(access: Access): access is FileAccess {
  return isFileAction(access.action);
}

export function actionsOf(rule: RuleSpec): Action[] {
  return ACTIONS.filter((action) => rule[action]);
}

export function targetsOf(rule: RuleSpec): string[] {
  return actionsOf(rule).flatMap((action) => rule[action] ?? []);
}

/** Returns the action that says how to read a rule's patterns, unless the rule has no target or mixes kinds. */
export function leadingActionOf(rule: RuleSpec): Action | undefined {
  const [first, ...others] = actionsOf(rule);
  return others.every(isFileAction) ? first : undefined;
}

export function restricts({ effect }: RuleSpec): boolean {
  return effect === 'deny' || effect === 'ask';
}

export function lowersAudit({ audit = 'full' }: RuleSpec): boolean {
  return audit !== 'full';
}

/** `file` is as a decision's `source` names it. */
export function ruleKey(file: string, name: string): string {
  return `${file}#${name}`;
}

/**
 * Whether a match of this pattern gives the agent more: a target of an `allow` rule, or an exception to
 * any other. In doubt such a pattern does not match, and all others do.
 */
export function loosens(rule: RuleSpec, isException: boolean): boolean {
  return (rule.effect === 'allow') !== isException;
}

function sureness({ direct, guessed, loose }: Match): number {
  if (direct) return loose ? 2 : 3;
  return guessed ? 0 : 1;
}

/** Returns the surest match of each rule that has a matching target and no matching exception. */
export function withoutExcepted(hits: (Match & { except: boolean })[]): Match[] {
  if (hits.length < 2) return hits[0]?.except ? [] : hits;
  const best = new Map<Rule, Match>();
  for (const hit of hits) {
    const known = best.get(hit.rule);
    if (!hit.except && (!known || sureness(hit) > sureness(known))) best.set(hit.rule, hit);
  }
  for (const hit of hits) if (hit.except) best.delete(hit.rule);
  return [...best.values()];
}

/** A rule's patterns for one action, and then its exceptions. */
export function patternsOf(rule: RuleSpec, action: Action): { text: string; except: boolean }[] {
  const targets = rule[action];
  if (!targets) return [];
  return [
    ...targets.map((text) => ({ text, except: false })),
    ...(rule.except ?? []).map((text) => ({ text, except: true })),
  ];
}
