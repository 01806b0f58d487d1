// Makes the narrowest edit of a policy that gives one access an effect. It has the engine judge the result, since a
// new rule alone does nothing where a stricter one matches: that one needs an exception.
import { askerWithoutSession, type Verdict } from '../../judge/judge';
import { BUILT_IN_PREFIX } from '../../policy/built-in';
import { Decider } from '../../policy/decide';
import { removeItem } from '../../policy/lints/fixes';
import { HAS_SCHEME, isPublic, parseEndpoint, splitPort } from '../../policy/matching/endpoint';
import { compilePolicy } from '../../policy/policy';
import { actionsOf, targetsOf } from '../../policy/rule';
import { hasKeyForAllowOrAsk } from '../../policy/rule-keys';
import { alternativesOf, samplesOf } from '../../policy/trust/effects/samples';
import { freeName, type NewRule } from '../../policy/yaml/add-rules';
import { type Action, type Effect, type GrantScope, STRICTNESS } from '../../protocol/decision';
import type { RuleAccess } from '../../protocol/language';
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import type { Candidate } from '../candidate';
import { applyEdits, type Edits, listEdits, ruleEdits } from '../editing/edits';
import { judgeFor } from '../policy-tests';
import { isWritable, namesIn, partsOf, urlPattern, widensAsRule } from './rule-patterns';

type Subject = RuleAccess | GrantScope;
type Part = Pick<Verdict, 'action' | 'target' | 'effect' | 'rule' | 'source' | 'reason'>;

const BY_HAND = 'write the rule by hand';
const VERBS: Record<Effect, string> = { allow: 'allows', ask: 'asks about', deny: 'denies' };

/** Returns the text of the candidate's first file after the edit, and a sentence for each other rule that it changes. */
export function editFor(
  candidate: Candidate,
  effect: Effect,
  subject: Subject,
): { text: string; reasons: string[] } {
  const asker = askerOf(candidate, subject);
  const judged = (one: Candidate): Part[] => judgeParts(one, subject, asker);
  const strictestOf = (parts: Part[]): Part | undefined =>
    parts.toSorted((a, b) => STRICTNESS[b.effect] - STRICTNESS[a.effect])[0];
  const present = strictestOf(judged(candidate));
  if (present?.effect === effect && present.rule !== null)
    throw new Refusal(`${nameOf(present)} ${VERBS[effect]} this already`);

  const rule = ruleFor(candidate, effect, subject);
  const reasons: string[] = [];
  let eased = candidate;
  for (;;) {
    const whole = edited(eased, ruleEdits(eased, eased.entry, [rule]));
    const blocking = strictestOf(judged(whole));
    if (!blocking || STRICTNESS[blocking.effect] <= STRICTNESS[effect]) {
      const needsRule = reasons.length === 0 || strictestOf(judged(eased))?.effect !== effect;
      return { text: textOf(needsRule ? whole : eased), reasons };
    }
    const isWhole = blocking.action === subject.action && rule.patterns.length === 1;
    const [pattern = ''] = isWhole ? rule.patterns : ruleFor(candidate, 'allow', blocking).patterns;
    const methods = rule.methods ? ', by any method,' : '';
    const reason = `Rule \`${blocking.rule}\` ${VERBS[blocking.effect]} this and would win, so \`${pattern}\`${methods} is taken out of it.`;
    // An exception that was made and did not help is not made again.
    if (reasons.includes(reason)) throw obstacle(blocking);
    eased = edited(eased, exceptionEdits(eased, blocking, pattern));
    reasons.push(reason);
  }
}

const textOf = ({ layer, entry }: Candidate): string => layer.texts.get(entry) ?? '';
const nameOf = ({ rule, source }: Part): string => `rule \`${rule}\`${source ? ` (${source})` : ''}`;

function edited(candidate: Candidate, edits: Edits): Candidate {
  const next = candidate.withText(applyEdits(textOf(candidate), edits));
  if (!next.isValid) throw new Refusal(`the policy is laid out in an unusual way; ${BY_HAND}`);
  return next;
}

function obstacle(part: Part): Refusal {
  const what = `${part.action} \`${oneLine(part.target, 80)}\``;
  const why = part.rule === null ? part.reason : `${nameOf(part)} ${VERBS[part.effect]} it.`;
  return new Refusal(`no rule in this file could change the decision on ${what}: ${why}`);
}

function exceptionEdits(candidate: Candidate, blocking: Part, pattern: string): Edits {
  const rule = candidate.layer.rules.find(
    ({ name, source }) => name === blocking.rule && source === blocking.source,
  );
  if (!rule || rule.name.startsWith(BUILT_IN_PREFIX)) throw obstacle(blocking);
  if (hasKeyForAllowOrAsk(rule) || rule.label) {
    throw new Refusal(
      `${nameOf(blocking)} would win, and an exception would lose what else it says; ${BY_HAND}`,
    );
  }
  const place = candidate.places.get(rule);
  if (place?.yaml.file !== candidate.entry) return listEdits(candidate, ['except', rule.name], pattern);
  // An exception for all that a pattern names would leave that pattern idle, so the pattern goes instead.
  const action = actionsOf(rule).find((one) => rule[one]?.includes(pattern));
  const at =
    targetsOf(rule).length > 1 && action
      ? [...place.at, action, rule[action]?.indexOf(pattern) ?? 0]
      : place.at;
  const isRemovable = action && (at === place.at || (rule[action]?.length ?? 0) > 1);
  return (
    (isRemovable && removeItem(place.yaml, at, '')?.edits) ||
    listEdits(candidate, [...place.at, 'except'], pattern)
  );
}

type Asker = Parameters<ReturnType<typeof judgeFor>>[0];

/** A trace does not say which labels a session had at a call, but the rule that decided does. */
function askerOf(candidate: Candidate, subject: Subject): Asker {
  if ('pattern' in subject) return {};
  const { agent, user, task, time, rule } = subject;
  const labels = candidate.inPlace().allRules.find(({ name }) => name === rule)?.when?.labels ?? [];
  return { agent, user, task, labels, ...(time && { time: new Date(time) }) };
}

function judgeParts(candidate: Candidate, subject: Subject, asker: Asker): Part[] {
  const policy = candidate.inPlace();
  const { action } = subject;
  if (!('pattern' in subject)) {
    const { target, shell, method, address, args } = subject;
    return partsOf(
      judgeFor(candidate, policy)(asker).access({ action, target, shell, method, address, args, cwd: '.' }),
    );
  }
  const decider = new Decider(policy, askerWithoutSession({ level: 'staged' }));
  return alternativesOf(action, subject.pattern)
    .flatMap((text) => samplesOf(action, text, policy.site)[0]?.accesses ?? [])
    .map((access) => ({ ...decider.decide(access).decision, action, target: subject.pattern }));
}

/** Makes the narrowest rule for one access, or a rule with the pattern of a grant. */
export function ruleFor(candidate: Candidate, effect: Effect, subject: Subject): NewRule {
  const { action } = subject;
  const access = 'pattern' in subject ? undefined : subject;
  const url = action === 'net' && access && HAS_SCHEME.test(access.target) ? urlPattern(access.target) : null;
  const scopes =
    'pattern' in subject ? [subject] : url ? [{ action, pattern: url }] : scopesOf(candidate, subject);
  if (scopes.length === 0 || !scopes.every(isWritable)) {
    throw new Refusal(`no narrow pattern covers this, or a built-in rule decides it; ${BY_HAND}`);
  }
  const wide = effect === 'allow' && scopes.find(widensAsRule);
  if (wide) {
    const more = action === 'run' ? 'that command with any further arguments' : 'the whole workspace';
    throw new Refusal(`a rule for \`${wide.pattern}\` would allow ${more}; ${BY_HAND}`);
  }
  const isEveryPort = action === 'net' && effect !== 'allow';
  const patterns = [...new Set(scopes.map(({ pattern }) => (isEveryPort ? withoutPort(pattern) : pattern)))];
  if (action === 'run' && effect !== 'allow' && patterns.length > 1) {
    throw new Refusal(
      `this runs several commands (${patterns.join(', ')}), and a rule would hold for each one alone; ${BY_HAND}`,
    );
  }
  const method = url ? access?.method?.toUpperCase() : undefined;
  const words =
    (patterns[0] ?? '')
      .replace(HAS_SCHEME, '')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  const telling = action === 'run' || action === 'net' ? words.slice(0, 3) : words.slice(-3);
  const name = [effect, method?.toLowerCase() ?? action, ...telling].join('-').slice(0, 60);
  return {
    name: freeName(name, namesIn(candidate)),
    effect,
    action,
    patterns,
    ...(method && { methods: [method] }),
    ...(effect !== 'deny' && access && ledToPrivateAddress(access) && { isPrivate: true }),
  };
}

function ledToPrivateAddress({ action, target, address }: RuleAccess): boolean {
  if (action !== 'net' || address === undefined) return false;
  return isPublic(parseEndpoint(target)) && !isPublic(parseEndpoint(target, 'GET', address));
}

/** A private address keeps its port, since each port there is another service. */
function withoutPort(pattern: string): string {
  return /[*/]/.test(pattern) || !isPublic(parseEndpoint(pattern)) ? pattern : splitPort(pattern).host;
}

function scopesOf(
  candidate: Candidate,
  { action, target }: { action: Action; target: string },
): GrantScope[] {
  // With no rule to stand in the way, each part of the verdict names its own narrowest pattern.
  const judge = judgeFor(candidate, compilePolicy({}, candidate.site))({});
  const parts = partsOf(judge.access({ action, target, cwd: '.' })).filter((part) => part.action === action);
  return parts.every(({ grant }) => grant) ? parts.flatMap(({ grant }) => grant ?? []) : [];
}
