// While a new version of a layer waits for trust, the trusted one stays in force, less whatever the new one
// takes away. This makes that layer. The new `deny` and `ask` rules are added by `restrictions.ts`.
import { ACTIONS, LEVELS, STRICTNESS } from '../../protocol/decision';
import type { Limits } from '../../protocol/sandbox-plan';
import { withTrustedAudit } from './audit-changes';
import { ComparedRules, onlyAllows } from './compare-rules';
import { type Defaults, type Layer, statedDefault } from '../layer';
import type { Rule } from '../rule';
import { joinSettings } from '../settings';

/** Returns `trusted`, with each default, setting and `allow` rule that is stricter in `waiting` taken from there. */
export function tightened(trusted: Layer, waiting: Layer): Layer {
  const rules = withTrustedAudit(trusted.rules, remainingRules(trusted.rules, waiting.rules));
  return { ...withStricterSettings(trusted, waiting), rules };
}

/** This is like `tightened`, but retains every rule. */
export function withStricterSettings(trusted: Layer, waiting: Layer): Layer {
  const [before, after] = [joinSettings([trusted]), joinSettings([waiting])];
  const inBoth = <Value>(from: Value[], to: Value[]): Value[] => from.filter((value) => to.includes(value));
  const lowered = Object.entries(after.statedLimits).filter(
    ([key, limit]) => limit < before.sandbox.limits[key as keyof Limits],
  );
  const isShorter = after.reviewTimeout < before.reviewTimeout;
  return {
    ...trusted,
    defaults: stricterDefaults(trusted, waiting),
    review: isShorter && waiting.review.timeout ? waiting.review : trusted.review,
    sandbox: {
      require: LEVELS.findLast((level) => level === before.requiredLevel || level === after.requiredLevel),
      env: inBoth(before.sandbox.env, after.sandbox.env),
      ports: inBoth(before.sandbox.ports, after.sandbox.ports),
      sockets: inBoth(before.sandbox.sockets, after.sandbox.sockets),
      limits: { ...before.statedLimits, ...Object.fromEntries(lowered) },
    },
  };
}

function stricterDefaults(trusted: Layer, waiting: Layer): Defaults {
  const defaults: Defaults = {};
  for (const action of ACTIONS) {
    const [before, after] = [statedDefault(trusted, action), statedDefault(waiting, action)];
    // Where none is stated, another layer's default holds, or else `deny`.
    const isStricter = after && STRICTNESS[after.effect] > STRICTNESS[before?.effect ?? 'ask'];
    defaults[action] = isStricter ? after : before;
  }
  return defaults;
}

/** An allowance that is dropped ends, and one that is narrowed shrinks. One that is otherwise edited stays as it was. */
function remainingRules(trusted: Rule[], waiting: Rule[]): Rule[] {
  const next = new ComparedRules(waiting);
  const allowances = new Map(
    waiting.filter(({ effect }) => effect === 'allow').map((one) => [one.name, one]),
  );
  return trusted.flatMap((rule) => {
    if (!onlyAllows(rule) || next.cover(rule)) return rule;
    const edited = allowances.get(rule.name);
    if (!edited) return [];
    return new ComparedRules([rule]).cover(edited) ? edited : rule;
  });
}
