import { isMap } from 'yaml';
import type * as z from 'zod';
import { policySchema, type PolicySpec, ruleSchema } from '../../../policy-schema/schema';
import { ACTIONS } from '../../protocol/decision';
import { freeName } from '../add-rules';
import { respell, rewrite, scalarText } from '../lints/fixes';
import { shapeAt } from './format';
import { checkRule, checkTest } from '../lints/lint';
import { checkSettings } from '../lints/settings';
import { countAlternatives } from '../matching/path-pattern';
import { closest, didYouMean } from '../lints/spelling';
import { type Fix, type KeyPath, type Range, START, YamlFile } from './yaml';

export type LayerName = 'machine' | 'user' | 'workspace';

export interface PolicyFile {
  /** Positions and findings. */
  yaml: YamlFile;
  /** Null where the file does not have the format's shape. Errors may be found even where it does. */
  spec: PolicySpec | null;
}

const MAX_ITEMS = 5000;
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
  for (const section of ['rules', 'tests']) {
    if ([valueAt(value, [section])].flat().length <= MAX_ITEMS) continue;
    yaml.report('error', 'too-large', `a policy file can have at most ${MAX_ITEMS} ${section}`, START);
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
  const wellFormed = spec?.rules ?? rules.map((raw) => ruleSchema.safeParse(raw).data);
  const taken = new Set(wellFormed.flatMap((rule) => rule?.name ?? []));
  for (const [index, rule] of wellFormed.entries()) {
    if (!rule) continue;
    if (names.has(rule.name)) {
      const message = `another rule in this file is named \`${rule.name}\``;
      const range = yaml.rangeOf(['rules', index, 'name']);
      const fix = rewrite(range, scalarText(freeName(`${rule.name}-${index + 1}`, taken)));
      yaml.report('error', 'duplicate-name', message, range, fix);
    }
    names.add(rule.name);
    checkRule(yaml, ['rules', index], rule);
  }
  for (const [index, test] of (spec?.tests ?? []).entries()) checkTest(yaml, ['tests', index], test);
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
    section === null && Object.hasOwn(policySchema.shape, key);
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
    const known = shapeAt(path)?.keys ?? [];
    for (const key of issue.keys.slice(0, MAX_SHAPE_FINDINGS)) {
      const advice = didYouMean(key, known) || `; the keys here are ${known.join(', ')}`;
      const range = yaml.rangeOf([...path, key], 'key');
      const isThere = valueAt(root, [...path, closest(key, known)]) !== undefined;
      const fix = isThere ? undefined : respell(range, key, known);
      yaml.report('error', 'unknown-key', `unknown key \`${key}\`${advice}`, range, fix);
    }
    return;
  }
  const key = path.findLast((step) => typeof step === 'string');
  const subject = key === undefined ? 'a policy' : `\`${key}\``;
  const value = valueAt(root, path);
  // A map that lacks a key can be long, so only its first line is marked.
  const range = value === undefined ? firstLine(yaml, path) : yaml.rangeOf(path);
  const report = (code: string, message: string, fix?: Fix): void =>
    yaml.report('error', code, message, range, fix);

  if (key === 'version' && path.length === 1) {
    if (value === undefined) report('missing-key', 'a policy starts with `version: 1`', addVersion(yaml));
    else
      report(
        'unknown-version',
        'this Airlock reads only `version: 1`, with no quotes around the number',
        value === '1' ? rewrite(range, '1') : undefined,
      );
  } else if (value === undefined) {
    report('missing-key', `${subject} is missing`);
  } else if (issue.code === 'invalid_value') {
    const words = issue.values.map(String);
    const typed = typeof value === 'string' ? value : '';
    const message = `${subject} must be one of ${words.join(', ')}${didYouMean(typed, words)}`;
    report('invalid-value', message, respell(range, typed, words));
  } else if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    const advice =
      issue.expected === 'string' && value ? '; put quotes around text that holds `{` or `: `' : '';
    report('wrong-type', `${subject} must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${advice}`);
  } else {
    report('invalid-value', `${subject} ${issue.message}`);
  }
}

function firstLine(yaml: YamlFile, path: KeyPath): Range {
  const range = yaml.rangeOf(path);
  const start = yaml.offsetAt(range.start);
  return range.end.line === range.start.line ? range : yaml.span([start, yaml.lineEnd(start)]);
}

function addVersion(yaml: YamlFile): Fix | undefined {
  const root = yaml.nodeAt([]);
  if (isMap(root) && (root.flow || root.has('version'))) return undefined;
  const { start } = yaml.rangeOf([]);
  const newText = `version: 1\n${' '.repeat(start.character)}`;
  return { title: 'Add version: 1', edits: [{ range: { start, end: start }, newText }] };
}
