import { type Action, ACTIONS, isFileAction, LEVELS, STRICTNESS } from '../../protocol/decision';
import type { Limits } from '../../protocol/sandbox-plan';
import { describeLessRecorded } from './audit-changes';
import { ComparedRules, onlyAllows } from './compare-rules';
import { type Layer, statedDefault } from '../layer';
import { parsePathPattern } from '../matching/path-pattern';
import { hasKeyThatNeedsTrust } from './restrictions';
import { actionsOf, type Rule } from '../rule';
import { clausesOf } from '../rule-keys';
import { joinSettings, type PolicySettings } from '../settings';
import { anyOf, quote } from '../wording';

/**
 * In plain sentences, every way in which `next` could let agents do more than `current`. A version for which
 * there is none needs no trust, so in doubt a change is listed. `beside` is the layer that shares their defaults.
 */
export function describeLoosening(current: Layer, next: Layer, beside?: Layer): string[] {
  return [
    ...defaultChanges(current, next),
    ...ruleChanges(current, next, beside),
    ...describeLessRecorded(current, next, beside),
    ...Object.values(settingChanges(joinSettings([current]), joinSettings([next]))).flat(),
  ];
}

function* defaultChanges(current: Layer, next: Layer): Iterable<string> {
  for (const action of ACTIONS) {
    const [before, after] = [current, next].map((layer) => statedDefault(layer, action)?.effect);
    if (after && STRICTNESS[after] < STRICTNESS[before ?? 'deny']) {
      yield `The default for ${action} goes from ${before ?? 'deny'} to ${after}.`;
    } else if (!after && before && before !== 'allow') {
      yield `The default for ${action} is no longer ${before}, so your own policy's default would hold.`;
    }
  }
}

/** An `ask` rule makes reviewable what a default denies, and what lies outside the workspace or is private. */
function mayOpen(rule: Rule, layers: Layer[]): boolean {
  if (rule.effect !== 'ask' || hasKeyThatNeedsTrust(rule) || rule.net) return true;
  const isDenied = (action: Action): boolean => {
    const stated = layers.flatMap((layer) => statedDefault(layer, action)?.effect ?? []);
    return stated.length === 0 || stated.includes('deny');
  };
  const leaves = (pattern: string): boolean =>
    parsePathPattern(pattern).some(({ start }) => start !== 'workspace');
  return actionsOf(rule).some(
    (action) =>
      isDenied(action) ||
      (action === 'write' && isDenied('delete')) ||
      (isFileAction(action) && rule[action]?.some(leaves)),
  );
}

function* ruleChanges(current: Layer, next: Layer, beside: Layer | undefined): Iterable<string> {
  const [before, after] = [new ComparedRules(current.rules), new ComparedRules(next.rules)];
  for (const rule of next.rules) {
    if (rule.effect === 'deny' || !(rule.effect ?? rule.label) || before.cover(rule)) continue;
    if (!mayOpen(rule, beside ? [next, beside] : [next])) continue;
    const verb = { allow: 'allows', ask: 'lets agents ask for', label: 'labels' }[rule.effect ?? 'label'];
    yield `Rule \`${rule.name}\` ${verb} ${describeRule(rule)}.`;
  }
  for (const rule of current.rules) {
    const isNowDenied = rule.effect === 'ask' && after.cover({ ...rule, effect: 'deny' });
    if (onlyAllows(rule) || !(rule.effect ?? rule.label) || after.cover(rule) || isNowDenied) continue;
    const excepted = newExceptions(rule, next);
    if (excepted.length > 0) {
      yield `Rule \`${rule.name}\` no longer covers ${excepted.join(', ')}.`;
      continue;
    }
    const fate = next.rules.some(({ name }) => name === rule.name) ? 'changes' : 'is dropped';
    const verb = {
      allow: rule.scope ? 'confined' : 'counted',
      ask: 'asked before',
      deny: 'denied',
      label: 'labelled',
    }[rule.effect ?? 'label'];
    yield `Rule \`${rule.name}\` ${fate}; it ${verb} ${describeRule(rule)}.`;
  }
}

/** The exceptions that a rule of a preset gains, where that is all that changes. Its own patterns would drown them. */
function newExceptions(rule: Rule, next: Layer): string[] {
  const changed = next.rules.find(({ key, origin }) => key === rule.key && origin === 'preset');
  const isOtherwiseSame = changed && new ComparedRules([{ ...changed, except: rule.except }]).cover(rule);
  return (isOtherwiseSame && changed.except?.filter((text) => !rule.except?.includes(text))) || [];
}

/** A person is about to trust this, so no list is cut short. */
function describeRule(rule: Rule): string {
  const targets = actionsOf(rule).map((action) => `${action} ${rule[action]?.join(', ')}`);
  const clauses = clausesOf(rule, {
    quote,
    allOf: (texts) => texts.join(', '),
    anyOf,
  });
  return [...targets, ...clauses].join('; ');
}

type SettingName =
  | Exclude<keyof PolicySettings, 'sandbox' | 'trace' | 'statedLimits'>
  | keyof PolicySettings['sandbox']
  | Exclude<keyof PolicySettings['trace'], 'audit'>;

export function settingChanges(before: PolicySettings, after: PolicySettings): Record<SettingName, string[]> {
  const added = <Value>(from: Value[], to: Value[]): Value[] =>
    to.filter((value) => !from.some((known) => JSON.stringify(known) === JSON.stringify(value)));
  const when = (holds: boolean, sentence: string): string[] => (holds ? [sentence] : []);
  // A limit that is no longer stated gives way to another layer's, and some programs then have none.
  const rises = (key: keyof Limits): boolean =>
    after.sandbox.limits[key] > before.sandbox.limits[key] ||
    (key in before.statedLimits && !(key in after.statedLimits));

  // A setting that is missing here does not compile.
  return {
    env: added(before.sandbox.env, after.sandbox.env).map(
      (name) => `Commands are given your variable ${name}.`,
    ),
    ports: added(before.sandbox.ports, after.sandbox.ports).map(
      (port) => `Port ${port} of the sandbox opens on this machine.`,
    ),
    sockets: added(before.sandbox.sockets, after.sandbox.sockets).map(
      (path) => `Commands can reach the socket ${path}.`,
    ),
    secrets: [
      ...added(before.secrets, after.secrets).map(
        ({ name, net }) => `Secret ${name} goes to ${net.join(', ')}.`,
      ),
      ...added(after.secrets, before.secrets).map(
        ({ name }) => `Secret ${name} is no longer guarded as it was.`,
      ),
    ],
    redact: [
      ...added(after.trace.redact, before.trace.redact).map((text) => `Traces no longer redact ${text}.`),
      ...added(before.trace.redact, after.trace.redact).map(
        (text) => `Traces leave out whatever matches ${text}.`,
      ),
    ],
    keep: when(after.trace.keep < before.trace.keep, 'Traces are deleted sooner.'),
    size: when(after.trace.size < before.trace.size, 'Traces get less room.'),
    otlp: when(
      after.trace.otlp !== before.trace.otlp,
      `Traces are sent to ${after.trace.otlp ?? 'no collector'}.`,
    ),
    requiredLevel: when(
      LEVELS.indexOf(after.requiredLevel) < LEVELS.indexOf(before.requiredLevel),
      `Commands may run at level ${after.requiredLevel}, below ${before.requiredLevel}.`,
    ),
    limits: (Object.keys(after.sandbox.limits) as (keyof Limits)[])
      .filter(rises)
      .map((key) => `The limit on a command's ${key} rises.`),
    reviewTimeout: when(
      after.reviewTimeout > before.reviewTimeout,
      'A review waits longer before it is denied.',
    ),
  };
}
