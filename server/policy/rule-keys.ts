// This is the one table of a rule's keys. A key that is added to the schema does not compile until it has an entry
// here, and then not until the part of the engine that the entry names has claimed it (see `EnforcedKeys`).
// Trust, the lints, hover and completion read this table. Formatting needs no entry, since it works on any YAML.
import type { RuleSpec } from '../../policy-schema/schema';
import type { Action, Effect } from '../protocol/decision';
import { describeScope } from '../protocol/scope';
import { describeConditions } from './conditions';
import type { Wording } from './wording';

/** The parts of the engine are `matching/rule-set.ts`, `decide.ts`, `verdict.ts`, `audit.ts` and `judge/command.ts`. */
type EnginePart = 'matching' | 'decision' | 'verdict' | 'audit' | 'command';

interface RuleKey {
  enforcedIn: EnginePart;
  /** In a rule with another action or effect, the key is a `misplaced-key` error. */
  forAction: Action | 'any';
  forEffects: readonly Effect[] | 'any';
  /** What becomes of the key in a `deny` or `ask` rule that nobody has trusted. Drop any that could give something. */
  untrusted: 'retained' | 'dropped';
  /** How two versions of a rule are compared for trust: by which patterns they include, exactly, or not at all. */
  compared: 'as patterns' | 'exactly' | 'never';
  /**
   * `matches` means that the rule holds for only some accesses to its targets, so the lints cannot rely on it.
   * `agent` means that even an `allow` rule binds the agent, so removing that rule needs trust.
   */
  restricts: 'matches' | 'agent' | 'nothing';
  /** Whether a fix that corrects a mistyped key to this one may let agents do more. */
  mayWiden: boolean;
  /** What the key's values are, for completion and hover. `targets` are patterns of the rule's own action. */
  values: 'targets' | 'paths' | 'methods' | 'labels' | 'nested keys' | 'nothing';
  /** Gives the key's clause in a hover and in a trust prompt. It is null for a key that needs no clause of its own. */
  describe: ((rule: RuleSpec, wording: Wording) => string | false | undefined) | null;
}

const TARGET = {
  enforcedIn: 'matching',
  forAction: 'any',
  forEffects: 'any',
  untrusted: 'retained',
  compared: 'as patterns',
  restricts: 'nothing',
  mayWiden: false,
  values: 'targets',
  describe: null,
} as const;

const RECORDING_CLAUSES = {
  none: 'with only the decision recorded',
  input: 'with no output and no diffs recorded',
  full: 'with everything recorded',
};

/** A rule's description has its clauses in this order. */
const TABLE = {
  name: {
    enforcedIn: 'decision',
    forAction: 'any',
    forEffects: 'any',
    untrusted: 'retained',
    compared: 'never',
    restricts: 'nothing',
    mayWiden: false,
    values: 'nothing',
    describe: null,
  },
  effect: {
    enforcedIn: 'decision',
    forAction: 'any',
    forEffects: 'any',
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'nothing',
    mayWiden: false,
    values: 'nothing',
    describe: null,
  },
  read: TARGET,
  write: TARGET,
  delete: TARGET,
  run: TARGET,
  net: TARGET,
  tool: TARGET,
  delegate: TARGET,
  except: {
    ...TARGET,
    mayWiden: true,
    describe: ({ except = [] }, { allOf }) => except.length > 0 && `except ${allOf(except)}`,
  },
  reason: {
    enforcedIn: 'decision',
    forAction: 'any',
    forEffects: 'any',
    untrusted: 'retained',
    compared: 'never',
    restricts: 'nothing',
    mayWiden: false,
    values: 'nothing',
    describe: null,
  },
  risk: {
    enforcedIn: 'decision',
    forAction: 'any',
    forEffects: 'any',
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'nothing',
    mayWiden: false,
    values: 'nothing',
    describe: null,
  },
  methods: {
    enforcedIn: 'matching',
    forAction: 'net',
    forEffects: 'any',
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'matches',
    mayWiden: false,
    values: 'methods',
    describe: ({ methods }, { anyOf }) => methods && `by ${anyOf(methods)}`,
  },
  private: {
    enforcedIn: 'matching',
    forAction: 'net',
    forEffects: ['allow', 'ask'],
    untrusted: 'dropped',
    compared: 'exactly',
    restricts: 'nothing',
    mayWiden: true,
    values: 'nothing',
    describe: (rule) => rule.private && 'at private addresses too',
  },
  host: {
    enforcedIn: 'command',
    forAction: 'run',
    forEffects: ['allow', 'ask'],
    untrusted: 'dropped',
    compared: 'exactly',
    restricts: 'nothing',
    mayWiden: true,
    values: 'nothing',
    describe: ({ host }) => host && 'outside the sandbox, with your credentials',
  },
  reveal: {
    enforcedIn: 'command',
    forAction: 'run',
    forEffects: ['allow', 'ask'],
    untrusted: 'dropped',
    compared: 'exactly',
    restricts: 'nothing',
    mayWiden: true,
    values: 'paths',
    describe: ({ reveal }, { allOf }) => reveal && `with the hidden ${allOf(reveal)}`,
  },
  live: {
    enforcedIn: 'command',
    forAction: 'run',
    forEffects: ['allow', 'ask'],
    untrusted: 'dropped',
    compared: 'exactly',
    restricts: 'nothing',
    mayWiden: true,
    values: 'nothing',
    describe: ({ live }) => live && 'with no time limit',
  },
  scope: {
    enforcedIn: 'verdict',
    forAction: 'delegate',
    forEffects: ['allow', 'ask'],
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'agent',
    mayWiden: false,
    values: 'nested keys',
    describe: ({ scope }, { quote }) => scope && `confined to ${quote(describeScope(scope))}`,
  },
  limit: {
    enforcedIn: 'decision',
    forAction: 'any',
    forEffects: ['allow', 'ask'],
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'agent',
    mayWiden: false,
    values: 'nothing',
    describe: ({ limit }) =>
      limit && `at most ${limit.count} times per ${limit.per === 'min' ? 'minute' : limit.per}`,
  },
  when: {
    enforcedIn: 'decision',
    forAction: 'any',
    forEffects: 'any',
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'matches',
    mayWiden: false,
    values: 'nested keys',
    describe: describeWhenAndArguments,
  },
  // The clause for `when` describes the arguments too.
  args: {
    enforcedIn: 'matching',
    forAction: 'tool',
    forEffects: 'any',
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'matches',
    mayWiden: false,
    values: 'nothing',
    describe: null,
  },
  freeze: {
    enforcedIn: 'decision',
    forAction: 'any',
    forEffects: ['deny'],
    untrusted: 'retained',
    compared: 'exactly',
    restricts: 'nothing',
    mayWiden: false,
    values: 'nothing',
    describe: ({ freeze }) => freeze && 'and an attempt freezes the session',
  },
  // An untrusted label is dropped, because another rule may allow something to sessions that carry it.
  label: {
    enforcedIn: 'verdict',
    forAction: 'any',
    forEffects: 'any',
    untrusted: 'dropped',
    compared: 'exactly',
    restricts: 'agent',
    mayWiden: false,
    values: 'labels',
    describe: ({ label }, { quote }) => label && `which labels the session ${quote(label)}`,
  },
  // `trust/audit-changes.ts` compares it, since recording more needs no trust.
  audit: {
    enforcedIn: 'audit',
    forAction: 'any',
    forEffects: 'any',
    untrusted: 'dropped',
    compared: 'never',
    restricts: 'nothing',
    mayWiden: true,
    values: 'nothing',
    describe: ({ audit }) => audit && RECORDING_CLAUSES[audit],
  },
} as const satisfies Record<keyof RuleSpec, RuleKey>;

export const RULE_KEYS: Record<keyof RuleSpec, RuleKey> = TABLE;
export const RULE_KEY_NAMES = Object.keys(TABLE) as (keyof RuleSpec)[];

/** The keys that the table leaves to one part of the engine. */
export type KeysLeftTo<Part extends EnginePart> = {
  [Key in keyof typeof TABLE]: (typeof TABLE)[Key]['enforcedIn'] extends Part ? Key : never;
}[keyof typeof TABLE];

/** A part of the engine lists with this the keys that it enforces. It fails to compile if it is left any other. */
export type EnforcedKeys<Listed extends keyof RuleSpec, Left extends Listed> = Pick<RuleSpec, Left>;

export function keysWhere(test: (key: RuleKey) => boolean): (keyof RuleSpec)[] {
  return RULE_KEY_NAMES.filter((name) => test(RULE_KEYS[name]));
}

export const WIDENING_RULE_KEYS = keysWhere(({ mayWiden }) => mayWiden);
const CONDITIONAL_KEYS = keysWhere(({ restricts }) => restricts === 'matches');
const ALLOW_OR_ASK_KEYS = keysWhere(({ forEffects }) => forEffects !== 'any' && !forEffects.includes('deny'));

/** Returns whether the rule holds for only some accesses to its targets. */
export function isConditional(rule: RuleSpec): boolean {
  return CONDITIONAL_KEYS.some((key) => rule[key] !== undefined);
}

/** Returns whether the rule says how an access goes ahead, which a denial could not say. */
export function hasKeyForAllowOrAsk(rule: RuleSpec): boolean {
  return ALLOW_OR_ASK_KEYS.some((key) => rule[key]);
}

/** Describes all that a rule says beyond its effect and its targets. */
export function clausesOf(rule: RuleSpec, wording: Wording): string[] {
  return RULE_KEY_NAMES.flatMap((key) => RULE_KEYS[key].describe?.(rule, wording) || []);
}

function describeWhenAndArguments(rule: RuleSpec, wording: Wording): string | false {
  const { quote } = wording;
  const conditions = [
    ...describeConditions(rule, wording),
    ...Object.entries(rule.args ?? {}).map(([name, pattern]) => `${quote(name)} is ${quote(pattern)}`),
  ];
  return conditions.length > 0 && `when ${conditions.join(' and ')}`;
}
