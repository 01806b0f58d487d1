import { dirname } from 'node:path';
import type { CommandVerdict, Verdict } from '../judge/judge';
import { freeName, type NewRule } from '../policy/yaml/add-rules';
import { isExactGrant } from '../policy/command-grants';
import { parseCommandPattern } from '../policy/matching/command-pattern';
import { isPublic, parseEndpoint, splitPort } from '../policy/matching/endpoint';
import { patternProblem } from '../policy/matching/patterns';
import { compilePolicy } from '../policy/policy';
import { getOrCreate } from '../policy/matching/wildcard';
import { type Action, ACTIONS, type Effect, type GrantScope } from '../protocol/decision';
import { Refusal } from '../support/errors';
import { canonicalise } from '../workspace/paths/canonical';
import { MAX_PATTERN_LENGTH } from '../../policy-schema/values';
import type { Candidate } from './candidate';
import type { PastCall } from './history';
import { judgeFor } from './policy-tests';
import type { Verdicts } from './replay';

export interface Suggestion extends NewRule {
  /** How many of the approved calls needed it. */
  calls: number;
}

const NOUNS: Record<Action, string> = {
  read: 'reads',
  write: 'writes',
  delete: 'deletions',
  run: 'commands',
  net: 'hosts',
  tool: 'tools',
  delegate: 'subagents',
};

const partsOf = (verdict: Verdict | CommandVerdict): Verdict[] =>
  'parts' in verdict ? verdict.parts : [verdict];

const namesIn = ({ layer }: Candidate): Set<string> => new Set(layer.rules.map(({ name }) => name));

function isWritable({ action, pattern }: GrantScope): boolean {
  const isWhole = !pattern.includes('[redacted]') && pattern === pattern.trim();
  return isWhole && pattern.length <= MAX_PATTERN_LENGTH && patternProblem(action, pattern) === null;
}

/** A grant for `rm -r build` covers those words alone. A rule would cover further operands too. */
function widensAsRule({ action, pattern }: GrantScope): boolean {
  return action === 'run' ? isExactGrant(parseCommandPattern(pattern).words) : pattern === '.';
}

/** Returns the folders that hold a judged path. They may be gone by now. */
function foldersIn(verdicts: Verdicts): Set<string> {
  const folders = new Set<string>();
  for (const { resolved } of [...verdicts.values()].flatMap(partsOf)) {
    if (resolved === null) continue;
    for (let path = dirname(resolved); !folders.has(path); path = dirname(path)) folders.add(path);
  }
  return folders;
}

/**
 * `allow` rules for what a person approved and the candidate would still ask about by default.
 * What a rule asks about is left out, since no `allow` beats it, and so is what a person has also denied.
 */
export function suggestRules(candidate: Candidate, verdicts: Verdicts): Suggestion[] {
  const approved = new Map<string, GrantScope & { calls: Set<PastCall> }>();
  const denied = new Set<string>();
  const folders = foldersIn(verdicts);
  for (const [{ call, outcome }, verdict] of verdicts) {
    if (!call.answer) continue;
    for (const { effect, rule, grant, resolved } of partsOf(verdict)) {
      if (effect !== 'ask' || rule !== null || !grant) continue;
      // A folder's pattern would cover all beneath it.
      if (resolved && (folders.has(resolved) || canonicalise(resolved, candidate.workspace.root).isFolder))
        continue;
      const key = JSON.stringify(grant);
      if (call.answer === 'denied') denied.add(key);
      else if (outcome !== 'denied')
        getOrCreate(approved, key, () => ({ ...grant, calls: new Set<PastCall>() })).calls.add(call);
    }
  }
  const scopes = [...approved]
    .filter(([key, scope]) => !denied.has(key) && isWritable(scope) && !widensAsRule(scope))
    .map(([, scope]) => scope);
  const taken = namesIn(candidate);
  return ACTIONS.flatMap((action): Suggestion[] => {
    const own = scopes.filter((scope) => scope.action === action);
    if (own.length === 0) return [];
    const patterns = own.map(({ pattern }) => pattern).sort();
    const calls = new Set(own.flatMap((scope) => [...scope.calls])).size;
    return [{ name: freeName(`approved-${NOUNS[action]}`, taken), effect: 'allow', action, patterns, calls }];
  });
}

/** Makes the narrowest rule for one access, or a rule with the pattern of a grant. */
export function ruleFor(
  candidate: Candidate,
  effect: Effect,
  subject: { action: Action; target: string } | GrantScope,
): NewRule {
  const { action } = subject;
  const scopes = 'pattern' in subject ? [subject] : scopesOf(candidate, subject);
  if (scopes.length === 0 || !scopes.every(isWritable)) {
    throw new Refusal('no narrow pattern covers this, or a built-in rule decides it; write the rule by hand');
  }
  const wide = effect === 'allow' && scopes.find(widensAsRule);
  if (wide) {
    const more = action === 'run' ? 'that command with any further arguments' : 'the whole workspace';
    throw new Refusal(`a rule for \`${wide.pattern}\` would allow ${more}; write the rule by hand`);
  }
  const isEveryPort = action === 'net' && effect !== 'allow';
  const patterns = [...new Set(scopes.map(({ pattern }) => (isEveryPort ? withoutPort(pattern) : pattern)))];
  if (action === 'run' && effect !== 'allow' && patterns.length > 1) {
    throw new Refusal(
      `this runs several commands (${patterns.join(', ')}), and a rule would hold for each one alone; write the rule by hand`,
    );
  }
  const words = (patterns[0] ?? '').toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const name = [
    effect,
    action,
    ...(action === 'run' || action === 'net' ? words.slice(0, 3) : words.slice(-3)),
  ];
  return { name: freeName(name.join('-').slice(0, 60), namesIn(candidate)), effect, action, patterns };
}

/** A private address keeps its port, since each port there is another service. */
function withoutPort(pattern: string): string {
  return /[*/]/.test(pattern) || !isPublic(parseEndpoint(pattern)) ? pattern : splitPort(pattern).host;
}

function scopesOf(candidate: Candidate, request: { action: Action; target: string }): GrantScope[] {
  // With no rule to stand in the way, each part of the verdict names its own narrowest pattern.
  const judge = judgeFor(candidate, compilePolicy({}, candidate.site))({});
  const parts = partsOf(judge.access({ ...request, cwd: '.' })).filter(
    ({ action }) => action === request.action,
  );
  return parts.every(({ grant }) => grant) ? parts.flatMap(({ grant }) => grant ?? []) : [];
}
