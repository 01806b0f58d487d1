import { isDeepStrictEqual } from 'node:util';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { addRules, type NewRule } from '../../policy/yaml/add-rules';
import { addToList } from '../../policy/yaml/add-to-list';
import { valueAt } from '../../policy/yaml/values';
import { readYamlFile } from '../../policy/reading/read-yaml';
import { parsePolicy } from '../../policy/reading/parse';
import type { Fix, KeyPath } from '../../policy/yaml/yaml-file';
import { Refusal } from '../../support/errors';
import type { Candidate } from '../candidate';

export type Edits = Fix['edits'];

const BOM = '\uFEFF';

/**
 * The validator sees no byte order mark and no CRLF. This adjusts its positions and texts to a file that has them.
 */
export function fitTo<Value>(text: string, value: Value): Value {
  const [hasMark, hasReturns] = [text.startsWith(BOM), /^[^\n]*\r\n/.test(text)];
  if (!(hasMark || hasReturns) || value === undefined) return value;
  return JSON.parse(JSON.stringify(value), (key, part: unknown) => {
    if (key === 'newText' && hasReturns) return String(part).replaceAll('\n', '\r\n');
    const { line, character } = (part ?? {}) as { line?: number; character?: number };
    return hasMark && line === 0 && character !== undefined ? { line, character: character + 1 } : part;
  }) as Value;
}

export function applyEdits(text: string, edits: Edits): string {
  return TextDocument.applyEdits(TextDocument.create('', 'yaml', 0, text), fitTo(text, edits));
}

/**
 * Returns edits that add rules to a file of a valid candidate. It checks their result first, since YAML has many
 * layouts.
 */
export function ruleEdits(candidate: Candidate, file: string, rules: NewRule[]): Edits {
  const { yaml, spec } = candidate.files.get(file) ?? {};
  const edits = yaml ? addRules(yaml, rules) : [];
  const after = parsePolicy(file, applyEdits(yaml?.text ?? '', edits), candidate.name).spec;
  const added = rules.map(({ name, effect, action, patterns, methods, isPrivate }) => ({
    name,
    effect,
    [action]: patterns,
    methods,
    private: isPrivate,
  }));
  const { rules: before = [], ...rest } = spec ?? {};
  const { rules: now, ...restNow } = after ?? {};
  if (JSON.stringify([now, restNow]) === JSON.stringify([[...before, ...added], rest])) return edits;
  throw new Refusal(
    `a rule cannot be added to ${candidate.shown(file)} as it is laid out; write \`rules\` as a list`,
  );
}

/** Returns edits that add a text to a list in the first file of a valid candidate, and checks their result likewise. */
export function listEdits(candidate: Candidate, keys: KeyPath, value: string): Edits {
  const yaml = candidate.files.get(candidate.entry)?.yaml;
  const edits = yaml ? addToList(yaml, keys, value) : [];
  const after = readYamlFile(candidate.entry, applyEdits(yaml?.text ?? '', edits)).value;
  if (isDeepStrictEqual(after, withItem(yaml?.value, keys, value))) return edits;
  throw new Refusal(
    `${candidate.shown(candidate.entry)} is laid out in an unusual way; add to \`${keys.join('.')}\` by hand`,
  );
}

function withItem(parent: unknown, [key, ...rest]: KeyPath, value: string): unknown {
  if (key === undefined) return [value, parent ?? []].flat();
  if (typeof key === 'number' && Array.isArray(parent))
    return parent.with(key, withItem(parent[key], rest, value));
  return { ...(parent as object), [key]: withItem(valueAt(parent, [key]), rest, value) };
}

/** Returns the one edit of whole lines that turns a text into another. */
export function editBetween(before: string, after: string): Edits {
  const [old, next] = [before, after].map((text) => text.split(/(?<=\n)/)) as [string[], string[]];
  const shorter = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === next[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const document = TextDocument.create('', 'yaml', 0, before);
  const [start, end] = [head, old.length - tail].map((lines) => old.slice(0, lines).join('').length);
  const range = { start: document.positionAt(start ?? 0), end: document.positionAt(end ?? 0) };
  return [{ range, newText: next.slice(head, next.length - tail).join('') }];
}
