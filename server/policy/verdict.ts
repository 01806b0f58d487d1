import { sep } from 'node:path';
import type { Action, Decision, GrantScope, Scope } from '../protocol/decision';
import { commandGrant } from './command-grants';
import { isCounted, type Outcome } from './decide';
import { escapePath } from './matching/path-pattern';
import { type Access, isFileAccess, ruleKey } from './rule';
import type { EnforcedKeys, KeysLeftTo } from './rule-keys';
import { namesInside, shownPath, type Site } from './site';
import { escapeWildcard } from './matching/wildcard';

/** The keys of a rule that a verdict hands on, for the session to act upon. */
export type VerdictKeys = EnforcedKeys<'label' | 'scope', KeysLeftTo<'verdict'>>;

export interface Verdict extends Decision {
  action: Action;
  /** The target as people see it. A path inside the workspace starts at its root. */
  target: string;
  /** The canonical path, for a file. */
  resolved: string | null;
  /** The session gets these labels once the access is carried out. */
  labels: string[];
  /** The limited rules that it counts against. */
  limitKeys: string[];
  /** For a delegation, these are the scopes to which its rules confine the subagent. */
  scopes?: Scope[];
  /** Set for a `git push` that is asked about once git sends it, and not before its command starts. */
  asksAtPush?: boolean;
  grantable: boolean;
  /** The narrowest pattern that would cover it. */
  grant: GrantScope | null;
}

/** A verdict that leaves nothing to grant, count or remember. */
export function plainVerdict(action: Action, target: string, decision: Decision): Verdict {
  return {
    ...decision,
    action,
    target,
    resolved: null,
    labels: [],
    limitKeys: [],
    grantable: false,
    grant: null,
  };
}

/** A file is shown by its path, and any other access by `target`. */
export function verdictOf(site: Site, access: Access, target: string, outcome: Outcome): Verdict {
  const { decision, matches, grantable } = outcome;
  const labels: string[] = [];
  const limitKeys: string[] = [];
  for (const match of matches) {
    const { label, key } = match.rule;
    if (label && !match.guessed && !labels.includes(label)) labels.push(label);
    if (isCounted(match) && !limitKeys.includes(key)) limitKeys.push(key);
  }
  const resolved = isFileAccess(access) ? access.path : null;
  const pattern = grantable ? grantPattern(site, access) : null;
  return {
    effect: decision.effect,
    rule: decision.rule,
    source: decision.source,
    reason: decision.reason,
    risk: decision.risk,
    action: access.action,
    target: resolved === null ? target : shownPath(site.root, resolved),
    resolved,
    labels,
    limitKeys,
    ...(access.action === 'delegate' && { scopes: matches.flatMap(({ rule }) => rule.scope ?? []) }),
    grantable,
    grant: pattern === null ? null : { action: access.action, pattern },
  };
}

function grantPattern(site: Site, access: Access): string | null {
  switch (access.action) {
    case 'run':
      return commandGrant(access.command);
    case 'net':
      return `${access.endpoint.host}:${access.endpoint.port}`;
    case 'tool':
    case 'delegate':
      return escapeWildcard(access.name);
    default: {
      const inside = namesInside(site, access.path)?.join('/');
      if (inside === undefined) return escapePath(access.path.replaceAll(sep, '/'));
      // A folder named `C:` is no drive.
      return escapePath(inside).replace(/^[A-Za-z]:\//, './$&') || '.';
    }
  }
}

/** Whether the deciding rule has a limit. A call that was counted earlier is not stopped by what it used up itself. */
export function isByLimitedRule({ limitKeys, rule }: Verdict): boolean {
  return limitKeys.some((key) => key.endsWith(ruleKey('', rule ?? '')));
}
