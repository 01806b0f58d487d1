import type * as z from 'zod';
import { policySchema, type PolicySpec, ruleSchema, toJsonSchema } from '../../policy-schema/schema';
import { ACTIONS } from '../protocol/decision';
import { checkRule, checkSettings } from './lint';
import { countAlternatives } from './path-pattern';
import { didYouMean } from './spelling';
import { type KeyPath, START, YamlFile } from './yaml';

export type LayerName = 'machine' | 'user' | 'workspace';

export interface PolicyFile {
  /** Positions and findings. */
  yaml: YamlFile;
  /** Null where the file does not have the format's shape. Errors may be found even where it does. */
  spec: PolicySpec | null;
}

const MAX_RULES = 5000;
const MAX_PATTERNS = 20_000;
const MAX_SHAPE_FINDINGS = 100;
const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
  boolean: '`true` or `false`',
  int: 'a whole number',
  number: 'a number',
};

/** The one validator. It never throws, and checks each well-formed rule even where others are not. */
export function parsePolicy(file: string, text: string, layer: LayerName): PolicyFile {
  const yaml = new YamlFile(file, text);
  if (yaml.value === undefined) return { yaml, spec: null };
  const value = withoutEmptySections(yaml.value ?? {});
  const rules = [valueAt(value, ['rules']) ?? []].flat();
  if (rules.length > MAX_RULES) {
    yaml.report('error', 'too-large', `a policy file can have at most ${MAX_RULES} rules`, START);
    return { yaml, spec: null };
  }

  if (hasTooManyPatterns(rules)) {
    yaml.report(
      'error',
      'too-large',
      `a policy file can have at most ${MAX_PATTERNS} patterns, counting the alternatives in braces`,
      START,
    );
    return { yaml, spec: null };
  }

  const { data: spec = null, error } = policySchema.safeParse(value);
  for (const issue of error?.issues.slice(0, MAX_SHAPE_FINDINGS) ?? []) reportIssue(yaml, issue, value);

  const names = new Set<string>();
  for (const [index, rule] of (spec?.rules ?? rules.map((raw) => ruleSchema.safeParse(raw).data)).entries()) {
    if (!rule) continue;
    if (names.has(rule.name)) {
      const message = `another rule in this file is named \`${rule.name}\``;
      yaml.report('error', 'duplicate-name', message, yaml.rangeOf(['rules', index, 'name']));
    }
    names.add(rule.name);
    checkRule(yaml, ['rules', index], rule);
  }
  if (spec) checkSettings(yaml, spec, layer);
  return { yaml, spec };
}

function hasTooManyPatterns(rules: unknown[]): boolean {
  let patterns = 0;
  return rules.some((rule) =>
    [...ACTIONS, 'except']
      .flatMap((key) => valueAt(rule, [key]) ?? [])
      .some((text) => (patterns += typeof text === 'string' ? countAlternatives(text) : 1) > MAX_PATTERNS),
  );
}

/** A section whose lines are all comments is as good as none. */
function withoutEmptySections(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const isEmpty = ([key, section]: [string, unknown]): boolean =>
    section === null && key in policySchema.shape;
  return Object.fromEntries(Object.entries(value).filter((entry) => !isEmpty(entry)));
}

function valueAt(value: unknown, path: KeyPath): unknown {
  return path.reduce<unknown>((parent, step) => {
    if (step === 0 && !Array.isArray(parent)) return parent;
    return typeof parent === 'object' && parent !== null ? Reflect.get(parent, step) : undefined;
  }, value);
}

function reportIssue(yaml: YamlFile, issue: z.core.$ZodIssue, root: unknown): void {
  const { path } = issue;
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(path);
    for (const key of issue.keys.slice(0, MAX_SHAPE_FINDINGS)) {
      const advice = didYouMean(key, known) || `; the keys here are ${known.join(', ')}`;
      yaml.report(
        'error',
        'unknown-key',
        `unknown key \`${key}\`${advice}`,
        yaml.rangeOf([...path, key], 'key'),
      );
    }
    return;
  }
  const key = path.findLast((step) => typeof step === 'string');
  const subject = key === undefined ? 'a policy' : `\`${key}\``;
  const value = valueAt(root, path);
  const report = (code: string, message: string): void =>
    yaml.report('error', code, message, yaml.rangeOf(path));

  if (key === 'version' && path.length === 1) {
    if (value === undefined) report('missing-key', 'a policy starts with `version: 1`');
    else report('unknown-version', 'this Airlock reads only `version: 1`, with no quotes around the number');
  } else if (value === undefined) {
    report('missing-key', `${subject} is missing`);
  } else if (issue.code === 'invalid_value') {
    const words = issue.values.map(String);
    const advice = typeof value === 'string' ? didYouMean(value, words) : '';
    report('invalid-value', `${subject} must be one of ${words.join(', ')}${advice}`);
  } else if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    const advice =
      issue.expected === 'string' && value ? '; put quotes around text that holds `{` or `: `' : '';
    report('wrong-type', `${subject} must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${advice}`);
  } else {
    report('invalid-value', `${subject} ${issue.message}`);
  }
}

let jsonSchema: unknown;

/** The keys that the format has for the map at this path. */
function keysAt(path: KeyPath): string[] {
  const steps = path.flatMap((step): PropertyKey[] =>
    typeof step === 'number' ? ['anyOf', 0] : ['properties', step],
  );
  return Object.keys(valueAt((jsonSchema ??= toJsonSchema()), [...steps, 'properties']) ?? {});
}
