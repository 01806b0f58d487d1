// These lints put what the schema rejects into plain words, and find keys that a rule cannot have.
import { isMap } from 'yaml';
import { CONDITION_KEYS, CONDITIONS } from '../../conditions';
import { leadingActionOf } from '../../rule';
import { RULE_KEY_NAMES, RULE_KEYS } from '../../rule-keys';
import { shapeAt } from '../../yaml/format-shape';
import { valueAt } from '../../yaml/values';
import type { Fix, KeyPath, Range, YamlFile } from '../../yaml/yaml-file';
import { respell, rewrite } from '../fixes';
import type { Lint, Problem } from '../lint';
import { closest, didYouMean } from '../spelling';
import { isFileAction } from '../../../protocol/decision';

const MAX_LISTED = 100;
const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
  boolean: '`true` or `false`',
  int: 'a whole number',
  number: 'a number',
};

/** An item that is no map is mostly one that is still being typed. The list itself is not at fault. */
const ITEM_ADVICE = new Map<unknown, string>([
  ['rules', 'a rule needs keys, as in `name: docs`, `effect: allow` and `write: docs`'],
  ['tests', 'a test needs keys, as in `{ write: README.md, expect: ask }`'],
  ['secrets', 'a secret needs the keys `name`, `from` and `net`'],
]);

export const KEY_AND_VALUE_LINTS: Lint[] = [
  {
    code: 'unknown-key',
    severity: 'error',
    manual: 'Keys and values',
    checks: {
      schemaIssue({ yaml, issue, root }) {
        if (issue.code !== 'unrecognized_keys') return null;
        const known = shapeAt(issue.path)?.keys ?? [];
        return issue.keys.slice(0, MAX_LISTED).map((key) => {
          const advice = didYouMean(key, known) || `; the keys here are ${known.join(', ')}`;
          const range = yaml.rangeOf([...issue.path, key], 'key');
          const wouldRepeatKey = valueAt(root, [...issue.path, closest(key, known)]) !== undefined;
          const fix = wouldRepeatKey ? undefined : respell(range, key, known);
          return { message: `unknown key \`${key}\`${advice}`, range, fix };
        });
      },
    },
  },
  {
    code: 'missing-key',
    severity: 'error',
    manual: 'Keys and values',
    checks: {
      schemaIssue({ yaml, issue: { path }, value }) {
        if (value !== undefined) return null;
        // The map that lacks the key can be long, so only its first line is marked.
        const range = firstLine(yaml, path);
        return isVersion(path)
          ? { message: 'a policy starts with `version: 1`', range, fix: addVersion(yaml) }
          : { message: `${nameOf(path)} is missing`, range };
      },
      rule: ({ yaml, at, rule }) =>
        !rule.effect &&
        !rule.label &&
        !rule.audit && {
          message: 'a rule needs an `effect`, or a `label`',
          range: yaml.rangeOf([...at, 'name']),
        },
    },
  },
  {
    code: 'unknown-version',
    severity: 'error',
    manual: 'Keys and values',
    checks: {
      schemaIssue({ yaml, issue: { path }, value }) {
        if (!isVersion(path)) return null;
        const range = yaml.rangeOf(path);
        const message = 'this Airlock reads only `version: 1`, with no quotes around the number';
        return { message, range, fix: value === '1' ? rewrite(range, '1') : undefined };
      },
    },
  },
  {
    code: 'wrong-type',
    severity: 'error',
    manual: 'Keys and values',
    checks: {
      schemaIssue({ yaml, issue, value }) {
        if (issue.code !== 'invalid_type' || !issue.message.startsWith('Invalid input')) return null;
        const item = ITEM_ADVICE.get(
          typeof issue.path[1] === 'number' && issue.path.length === 2 ? issue.path[0] : '',
        );
        if (item) return { message: item, range: yaml.rangeOf(issue.path) };
        const advice =
          issue.expected === 'string' && value ? '; put quotes around text that holds `{` or `: `' : '';
        const message = `${nameOf(issue.path)} must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${advice}`;
        return { message, range: yaml.rangeOf(issue.path) };
      },
    },
  },
  {
    // This takes every issue of the schema that no lint above explains better, so it comes after them.
    code: 'invalid-value',
    severity: 'error',
    manual: 'Keys and values',
    checks: {
      schemaIssue({ yaml, issue, value }) {
        const range = yaml.rangeOf(issue.path);
        if (issue.code !== 'invalid_value')
          return { message: `${nameOf(issue.path)} ${issue.message}`, range };
        const words = issue.values.map(String);
        const typed = typeof value === 'string' ? value : '';
        const message = `${nameOf(issue.path)} must be one of ${words.join(', ')}${didYouMean(typed, words)}`;
        return { message, range, fix: respell(range, typed, words) };
      },
    },
  },
  {
    code: 'misplaced-key',
    severity: 'error',
    manual: 'Keys and values',
    checks: {
      *rule({ yaml, at, rule }) {
        const action = leadingActionOf(rule);
        if (!action) return;
        const misplaced = (path: string[], rules: string): Problem => ({
          message: `\`${path.at(-1)}\` is for ${rules}`,
          range: yaml.rangeOf([...at, ...path], 'key'),
        });
        for (const key of RULE_KEY_NAMES.filter((each) => each in rule)) {
          const { forAction, forEffects } = RULE_KEYS[key];
          if (forAction !== 'any' && forAction !== action) yield misplaced([key], `\`${forAction}\` rules`);
          if (forEffects === 'any' || !rule[key] || (rule.effect && forEffects.includes(rule.effect)))
            continue;
          yield misplaced([key], `${forEffects.map((effect) => `\`${effect}\``).join(' and ')} rules`);
        }
        for (const key of CONDITION_KEYS) {
          if (rule.when?.[key] !== undefined && CONDITIONS[key].about === 'file' && !isFileAction(action))
            yield misplaced(['when', key], 'rules on paths');
        }
      },
    },
  },
];

function isVersion(path: KeyPath): boolean {
  return path.length === 1 && path[0] === 'version';
}

function nameOf(path: KeyPath): string {
  const key = path.findLast((step) => typeof step === 'string');
  return key === undefined ? 'a policy' : `\`${key}\``;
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
