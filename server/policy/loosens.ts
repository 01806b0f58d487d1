import { ACTIONS, LEVELS, STRICTNESS } from '../protocol/decision';
import type { Limits } from '../protocol/sandbox-plan';
import { type Layer, statedDefault } from './layer';
import { actionsOf, type Rule } from './rule';
import { boundsOf } from './sentence';
import { joinSettings } from './settings';

/** In plain sentences, every way in which `next` could let agents do more than `current`. */
export function describeLoosening(current: Layer, next: Layer): string[] {
  return [...defaultChanges(current, next), ...ruleChanges(current, next), ...settingChanges(current, next)];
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

function* ruleChanges(current: Layer, next: Layer): Iterable<string> {
  const [before, after] = [current, next].map(({ rules }) => new Set(rules.map(meaningOf)));
  for (const rule of next.rules) {
    if (rule.effect === 'deny' || before?.has(meaningOf(rule))) continue;
    const verb = { allow: 'allows', ask: 'lets agents ask for', label: 'labels' }[rule.effect ?? 'label'];
    yield `Rule \`${rule.name}\` ${verb} ${describeRule(rule)}.`;
  }
  for (const rule of current.rules) {
    if ((rule.effect === 'allow' && !rule.limit && !rule.label && !rule.scope) || after?.has(meaningOf(rule)))
      continue;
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

function meaningOf({ name, reason, source, key, origin, ...meaning }: Rule): string {
  return JSON.stringify(meaning);
}

const quote = (text: string): string => `\`${text}\``;

function describeRule(rule: Rule): string {
  return [
    ...actionsOf(rule).map((action) => `${action} ${rule[action]?.join(', ')}`),
    rule.except?.length && `except ${rule.except.join(', ')}`,
    rule.methods && `by ${rule.methods.join(', ')}`,
    rule.host && 'outside the sandbox, with your credentials',
    rule.reveal && `with the hidden ${rule.reveal.join(', ')}`,
    rule.live && 'with no time limit',
    rule.private && 'at private addresses too',
    ...boundsOf(rule, (texts) => texts.map(quote).join(' or '), quote),
  ]
    .filter(Boolean)
    .join('; ');
}

function* settingChanges(current: Layer, next: Layer): Iterable<string> {
  const [before, after] = [joinSettings([current]), joinSettings([next])];
  const added = <Value>(from: Value[], to: Value[]): Value[] => to.filter((value) => !from.includes(value));
  for (const name of added(before.sandbox.env, after.sandbox.env))
    yield `Commands are given your variable ${name}.`;
  for (const port of added(before.sandbox.ports, after.sandbox.ports)) {
    yield `Port ${port} of the sandbox opens on this machine.`;
  }
  for (const pattern of added(after.trace.redact, before.trace.redact))
    yield `Traces no longer redact ${pattern}.`;
  for (const pattern of added(before.trace.redact, after.trace.redact)) {
    yield `Traces leave out whatever matches ${pattern}.`;
  }
  if (LEVELS.indexOf(after.requiredLevel) < LEVELS.indexOf(before.requiredLevel)) {
    yield `Commands may run at level ${after.requiredLevel}, below ${before.requiredLevel}.`;
  }
  for (const key of Object.keys(after.sandbox.limits) as (keyof Limits)[]) {
    if (after.sandbox.limits[key] > before.sandbox.limits[key])
      yield `The limit on a command's ${key} rises.`;
  }
}
