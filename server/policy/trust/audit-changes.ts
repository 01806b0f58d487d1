// Recording less needs trust, though it lets agents do nothing new. The fullest level among the matching rules holds,
// so less is recorded both where a rule says so and where a rule goes that had outweighed one that does.
import { type Audit, AUDITS, isFileAction } from '../../protocol/decision';
import { auditAskedBy, recordsLess } from '../audit';
import type { Layer } from '../layer';
import { mayOverlap } from '../lints/overlap';
import { actionsOf, lowersAudit, restricts, type Rule, targetsOf } from '../rule';
import { keysWhere } from '../rule-keys';
import type { Site } from '../site';
import { ComparedRules } from './compare-rules';

const MATCHING_KEYS = keysWhere(
  ({ compared, restricts }) => compared === 'as patterns' || restricts === 'matches',
);
/** Beyond this many pairs of patterns, two rules are taken to overlap. */
const COMPARED_PAIRS = 2500;

export const RECORDED: Record<Audit, string> = {
  none: 'only the decision',
  input: 'no output and no diffs',
  full: 'everything',
};

/** Copies what says which accesses a rule matches. The copy decides nothing, and gives nothing. */
function matchingPart(rule: Rule): Rule {
  const { name, source, key } = rule;
  const kept = MATCHING_KEYS.filter((one) => one in rule).map((one) => [one, rule[one]]);
  return { ...(Object.fromEntries(kept) as Partial<Rule>), name, source, key, origin: 'file' };
}

/** Makes a test for whether some rule at one of these levels matches all that a given rule does. */
function coverage(rules: Rule[], counts: (level: Audit) => boolean): (rule: Rule) => boolean {
  // A rule that restricts reading also matches writes, so that much of the effect counts.
  const compared = (rule: Rule): Rule => ({
    ...matchingPart(rule),
    effect: rule.read && restricts(rule) ? 'deny' : undefined,
  });
  const counted = rules.filter((rule) =>
    AUDITS.some((level) => level === auditAskedBy(rule) && counts(level)),
  );
  const all = new ComparedRules(counted.map(compared));
  return (rule) => all.cover(compared(rule));
}

function mayMeet(one: Rule, other: Rule, site: Site | undefined): boolean {
  const [[action], [otherAction]] = [actionsOf(one), actionsOf(other)];
  if (!action || !otherAction) return false;
  if (action !== otherAction && !(isFileAction(action) && isFileAction(otherAction))) return false;
  const [own, others] = [targetsOf(one), targetsOf(other)];
  if (!site || own.length * others.length > COMPARED_PAIRS) return true;
  return own.some((text) => others.some((otherText) => mayOverlap(action, text, otherText, site)));
}

/** Two patterns that both start at the workspace's root overlap or not wherever that is, so any site serves for them. */
const ANY_SITE: Site = {
  root: '/workspace',
  gitFolder: null,
  worktrees: [],
  home: '/home',
  ownFolders: [],
  controlPaths: [],
  ignoresCase: { inside: true, outside: true },
  resolve: (path) => path,
};

function siteFor(...rules: Rule[]): Site | undefined {
  const isAbsolute = (text: string): boolean => /^[{~/]|^[A-Za-z]:/.test(text);
  const leaves = (rule: Rule): boolean =>
    actionsOf(rule).some(isFileAction) && targetsOf(rule).some(isAbsolute);
  return rules.some(leaves) ? undefined : ANY_SITE;
}

/** Lists each rule of `current` that kept a lowering rule of `next` from holding, and no longer does. */
function lostCounterweights(current: Rule[], next: Rule[]): { rule: Rule; level: Audit; lowering: Rule }[] {
  const lowerings = next.filter(lowersAudit);
  if (lowerings.length === 0) return [];
  return AUDITS.flatMap((level) => {
    const isKept = coverage(next, (other) => !recordsLess(other, level));
    const lower = lowerings.filter(({ audit = 'full' }) => recordsLess(audit, level));
    return current
      .filter((rule) => auditAskedBy(rule) === level && !isKept(rule))
      .flatMap((rule) => {
        const lowering = lower.find((other) => mayMeet(rule, other, siteFor(rule, other)));
        return lowering ? [{ rule, level, lowering }] : [];
      });
  });
}

/** In plain sentences, every way in which `next` could record less than `current`. `beside` is the user's layer. */
export function describeLessRecorded(current: Layer, next: Layer, beside?: Layer): string[] {
  const lowered = AUDITS.flatMap((level) => {
    const wasLowered = coverage(current.rules, (other) => !recordsLess(level, other));
    return next.rules.filter((rule) => lowersAudit(rule) && rule.audit === level && !wasLowered(rule));
  });
  const sentences = lowered.map((rule) => {
    const targets = actionsOf(rule).map((action) => `${action} ${rule[action]?.join(', ')}`);
    return `Traces would hold ${RECORDED[rule.audit ?? 'full']} for ${targets.join('; ')}, by rule \`${rule.name}\`.`;
  });
  for (const { rule, lowering } of lostCounterweights(current.rules, [
    ...next.rules,
    ...(beside?.rules ?? []),
  ])) {
    if (lowered.includes(lowering)) continue;
    const less = RECORDED[lowering.audit ?? 'full'];
    sentences.push(
      `Traces could hold ${less} where rule \`${rule.name}\` outweighed rule \`${lowering.name}\`.`,
    );
  }
  const [before, after] = [current.trace.audit ?? 'none', next.trace.audit ?? 'none'];
  if (recordsLess(after, before)) sentences.push(`Rules could have traces hold ${RECORDED[after]}.`);
  return sentences;
}

/** While a new version waits for trust, `remaining` is in force. This adds what keeps it from recording less. */
export function withTrustedAudit(trusted: Rule[], remaining: Rule[]): Rule[] {
  const kept = lostCounterweights(trusted, remaining);
  return [...remaining, ...kept.map(({ rule, level }): Rule => ({ ...matchingPart(rule), audit: level }))];
}
