import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type DocumentSymbol, type FoldingRange, SymbolKind } from 'vscode-languageserver/node';
import { isCollection, isMap, isNode, isScalar, type Node, visit } from 'yaml';
import { PRESET_PREFIX, PRESETS } from '../../../policy-schema/presets';
import type { RuleSpec } from '../../../policy-schema/schema';
import { BUILT_IN_PREFIX } from '../../policy/built-in';
import { scalarText } from '../../policy/yaml/values';
import { presetNamed } from '../../policy/reading/layer';
import type { PolicyFile } from '../../policy/reading/parse';
import { type Range, START, type YamlFile } from '../../policy/yaml/yaml-file';
import { ACTIONS } from '../../protocol/decision';
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import type { Edits } from './edits';
import type { OpenPolicyFile } from '../open-policies';
import { itemsAt, keysOf, keyOrValueAt, textOf } from './key-or-value';

/** Returns the range of some nodes, without the blank lines that follow them. */
function trimmedRange(yaml: YamlFile, first: Node, last = first): Range {
  const [start, end] = [first.range?.[0] ?? 0, last.range?.[1] ?? 0];
  return yaml.span([start, start + yaml.text.slice(start, end).trimEnd().length]);
}

function itemSymbol(yaml: YamlFile, item: Node, kind: SymbolKind): DocumentSymbol[] {
  if (!isMap(item)) return [];
  const field = (key: string): unknown => item.get(key, true);
  const action = ACTIONS.find((each) => item.has(each));
  const name = textOf(field('name')).trim() || textOf(action && field(action)).trim() || '(unnamed)';
  const detail = oneLine([textOf(field('effect') ?? field('expect')), action].filter(Boolean).join(' '));
  const range = trimmedRange(yaml, item);
  return [
    { name: oneLine(name), detail, kind, range, selectionRange: { start: range.start, end: range.start } },
  ];
}

export function outline({ yaml }: OpenPolicyFile): DocumentSymbol[] {
  const root = yaml.document?.contents;
  return (isMap(root) ? root.items : []).flatMap(({ key, value }) => {
    const name = textOf(key);
    if (!isNode(key) || name.trim() === '') return [];
    const kind = name === 'rules' ? SymbolKind.Function : name === 'tests' ? SymbolKind.Event : null;
    const children = kind ? itemsAt(yaml, [name]).flatMap((item) => itemSymbol(yaml, item, kind)) : [];
    const range = trimmedRange(yaml, key, isNode(value) ? value : key);
    return {
      name: oneLine(name),
      kind: SymbolKind.Property,
      range,
      selectionRange: trimmedRange(yaml, key),
      children,
    };
  });
}

export function folds({ yaml }: OpenPolicyFile): FoldingRange[] {
  const ends = new Map<number, number>();
  const add = ({ start, end }: Range): void => {
    if (end.line > start.line && !ends.has(start.line)) ends.set(start.line, end.line);
  };
  visit(yaml.document ?? null, {
    Pair(_, { key, value }) {
      if (isNode(key) && isNode(value)) add(trimmedRange(yaml, key, value));
    },
    Node(place, node) {
      if (typeof place === 'number' && isCollection(node)) add(trimmedRange(yaml, node));
    },
  });
  return [...ends].map(([startLine, endLine]) => ({ startLine, endLine }));
}

/** Returns the files and presets that a file extends, directly or not. It need not be valid. */
function ancestorsOf({ yaml, candidate }: OpenPolicyFile): PolicyFile[] {
  const found = new Map<string, PolicyFile>();
  const follow = (from: YamlFile): void => {
    for (const target of itemsAt(from, ['extends']).map(textOf)) {
      const parent = presetNamed(target) ?? candidate.fileAt(resolve(dirname(from.file), target));
      if (!parent || parent.yaml.file === yaml.file || found.has(parent.yaml.file)) continue;
      found.set(parent.yaml.file, parent);
      follow(parent.yaml);
    }
  };
  follow(yaml);
  return [...found.values()];
}

export function inheritedRules(page: OpenPolicyFile): RuleSpec[] {
  return ancestorsOf(page).flatMap(({ spec }) => spec?.rules ?? []);
}

function ruleNames(yaml: YamlFile): Node[] {
  return fieldsOf(yaml, 'rules', 'name');
}

function exceptedNames(yaml: YamlFile): Node[] {
  const section = yaml.pairOf(yaml.document?.contents, 'except')?.value;
  return isMap(section) ? section.items.flatMap(({ key }) => (isScalar(key) ? key : [])) : [];
}

function fieldsOf(yaml: YamlFile, section: string, key: string): Node[] {
  return itemsAt(yaml, [section]).flatMap((item) => {
    const field = isMap(item) ? item.get(key, true) : undefined;
    return isScalar(field) ? field : [];
  });
}

/** Returns the rule that the name at an offset stands for. */
function namedRule(page: OpenPolicyFile, offset: number): { yaml: YamlFile; node: Node; at: Node } | null {
  const spot = keyOrValueAt(page.yaml, offset);
  if (!spot) return null;
  const keys = spot.part === 'value' ? keysOf(spot.path) : null;
  if (keys === 'rules.name') return { yaml: page.yaml, node: spot.node, at: spot.node };
  const isInherited = keys === 'disable' || exceptedNames(page.yaml).includes(spot.node);
  if (!isInherited && keys !== 'tests.rule') return null;
  for (const { yaml } of [...(isInherited ? [] : [page]), ...ancestorsOf(page)]) {
    const node = ruleNames(yaml).find((name) => textOf(name) === spot.text);
    if (node) return { yaml, node, at: spot.node };
  }
  return null;
}

/** A preset is in no file, so a copy is put where any editor can open it. */
function fileToShow(file: string, state: string): string {
  const preset = PRESETS.get(file);
  if (preset === undefined) return file;
  const copy = join(state, 'presets', `${file.slice(PRESET_PREFIX.length)}.yaml`);
  mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
  writeFileSync(copy, `${preset}\n# This is a copy to read. Editing it changes nothing.\n`);
  return copy;
}

export function definition(page: OpenPolicyFile, offset: number): { file: string; range: Range } | null {
  const { yaml, candidate } = page;
  const { state } = candidate.surroundings.folders;
  const spot = keyOrValueAt(yaml, offset);
  if (spot?.part === 'value' && keysOf(spot.path) === 'extends') {
    const file = PRESETS.has(spot.text)
      ? spot.text
      : candidate.fileAt(resolve(dirname(yaml.file), spot.text))?.yaml.file;
    return file ? { file: fileToShow(file, state), range: START } : null;
  }
  const rule = namedRule(page, offset);
  return rule && { file: fileToShow(rule.yaml.file, state), range: trimmedRange(rule.yaml, rule.node) };
}

function renameable(page: OpenPolicyFile, offset: number): NonNullable<ReturnType<typeof namedRule>> {
  const rule = namedRule(page, offset);
  if (!rule) throw new Refusal('only a rule can be renamed');
  if (PRESETS.has(rule.yaml.file)) throw new Refusal("a preset's rule cannot be renamed");
  return rule;
}

export function prepareRename(page: OpenPolicyFile, offset: number): { range: Range; placeholder: string } {
  const { at } = renameable(page, offset);
  return { range: trimmedRange(page.yaml, at), placeholder: textOf(at) };
}

/** Returns the edits for each file: to the rule itself, and to each `disable`, `except` and test of the layer that names it. */
export function rename(page: OpenPolicyFile, offset: number, typed: string): Map<string, Edits> {
  const { yaml: definingFile, node } = renameable(page, offset);
  const [name, newName] = [textOf(node), typed.trim()];
  if (newName === '' || newName.startsWith(BUILT_IN_PREFIX))
    throw new Refusal('a rule cannot have that name');
  const everyName = [...page.candidate.files.values(), ...ancestorsOf(page)].flatMap(({ yaml }) =>
    ruleNames(yaml),
  );
  if (everyName.some((other) => other !== node && textOf(other) === newName)) {
    throw new Refusal(`another rule is named ${oneLine(newName)}`);
  }
  const changes = new Map<string, Edits>();
  for (const [file, parsed] of page.candidate.files) {
    const { yaml } = parsed;
    const uses = [
      ...itemsAt(yaml, ['disable']),
      ...exceptedNames(yaml),
      ...fieldsOf(yaml, 'tests', 'rule'),
    ].filter(
      (use) => textOf(use) === name && namedRule({ ...page, ...parsed }, use.range?.[0] ?? 0)?.node === node,
    );
    const nodes = yaml.file === definingFile.file ? [node, ...uses] : uses;
    const edits = nodes.map((each) => ({ range: trimmedRange(yaml, each), newText: scalarText(newName) }));
    if (edits.length > 0) changes.set(file, edits);
  }
  return changes;
}
