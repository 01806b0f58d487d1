import { isMap, isNode, isScalar, isSeq, type Pair } from 'yaml';
import type { Action, Effect } from '../../protocol/decision';
import { scalarText } from './values';
import type { Fix, YamlFile } from './yaml-file';

export interface NewRule {
  name: string;
  effect: Effect;
  action: Action;
  patterns: string[];
  methods?: string[];
  /** Lets its names lead to private addresses. */
  isPrivate?: boolean;
}

/** Returns `name` or, if that is taken, `name` with the first free number. */
export function freeName(name: string, taken: Set<string>): string {
  let free = name;
  for (let number = 2; taken.has(free); number++) free = `${name}-${number}`;
  return free;
}

function inBrackets({ name, effect, action, patterns, methods, isPrivate }: NewRule): string {
  return `{ name: ${scalarText(name)}, effect: ${effect}, ${action}: [${patterns.map(scalarText).join(', ')}]${methods ? `, methods: [${methods.map(scalarText).join(', ')}]` : ''}${isPrivate ? ', private: true' : ''} }`;
}

function inLines({ name, effect, action, patterns, methods, isPrivate }: NewRule, indent: string): string {
  const items = patterns.map(scalarText);
  const targets =
    // A longer line would run out of sight in the diff that proposes it.
    items.length === 1 || items.join(', ').length <= 32
      ? [`  ${action}: [${items.join(', ')}]`]
      : [`  ${action}:`, ...items.map((item) => `    - ${item}`)];
  return [
    `- name: ${scalarText(name)}`,
    `  effect: ${effect}`,
    ...targets,
    ...(methods ? [`  methods: [${methods.map(scalarText).join(', ')}]`] : []),
    ...(isPrivate ? ['  private: true'] : []),
  ]
    .map((line) => `${indent}${line}\n`)
    .join('');
}

/** Insertions that add rules to a valid policy, and leave every other character of it alone. */
export function addRules(yaml: YamlFile, rules: NewRule[]): Fix['edits'] {
  const { text } = yaml;
  const insert = (offset: number, newText: string): Fix['edits'][number] => ({
    range: yaml.span([offset, offset]),
    newText,
  });
  const indentAt = (offset: number): string => ' '.repeat(offset - yaml.lineStart(offset));
  /** Inserts the rules after the line on which a node's last value ends. */
  const below = (end: number, lead: string, indent: string): Fix['edits'][number] => {
    const offset = yaml.nextLineStart(text.slice(0, end).trimEnd().length);
    const lines = rules.map((rule) => inLines(rule, indent)).join('\n');
    return insert(offset, `${text[offset - 1] === '\n' ? '' : '\n'}${lead}${lines}`);
  };

  const root = yaml.nodeAt([]);
  if (!isMap(root)) return [];
  const [rootStart = 0, rootEnd = 0] = root.range ?? [];
  const inline = rules.map(inBrackets).join(', ');
  const pair = root.items.find(({ key }: Pair) => isScalar(key) && key.value === 'rules');
  if (!pair) {
    if (root.flow) return [insert(rootStart + 1, ` rules: [${inline}],`)];
    const indent = indentAt(rootStart);
    return [below(rootEnd, `\n${indent}rules:\n`, `${indent}  `)];
  }

  const list = pair.value;
  const [start = 0, end = 0] = (isNode(list) ? list.range : undefined) ?? [];
  if (isSeq(list) && !list.flow) return [below(end, '\n', indentAt(start))];
  if (isSeq(list)) {
    const last = list.items.at(-1);
    return [isNode(last) ? insert(last.range?.[1] ?? end, `, ${inline}`) : insert(start + 1, inline)];
  }
  if (isScalar(list)) {
    if (start === end && !root.flow) return [below(start, '', `${indentAt(rootStart)}  `)];
    return [{ range: yaml.span([start, end]), newText: `[${inline}]` }];
  }
  // A single rule stood for the list.
  if (!isMap(list) || list.flow) return [insert(start, '['), insert(end, `, ${inline}]`)];
  const laterLines = [...text.slice(start, end).matchAll(/\n(?=.)/g)].map(({ index }) => start + index + 1);
  return [
    insert(start, '- '),
    ...laterLines.map((at) => insert(at, '  ')),
    below(end, '\n', indentAt(start)),
  ];
}
