// These build the edits that many lints offer as their fix.
import { isMap, isNode, isSeq } from 'yaml';
import { WIDENING_RULE_KEYS } from '../rule-keys';
import { addToList } from '../yaml/add-to-list';
import { scalarText } from '../yaml/values';
import { closest } from './spelling';
import type { Fix, KeyPath, Range, YamlFile } from '../yaml/yaml-file';

/** Correcting a mistyped word to one of these may let agents do more. */
const WIDENING_WORDS: string[] = ['allow', 'disable', 'env', 'ports', 'sockets', ...WIDENING_RULE_KEYS];

export function rewrite(range: Range, newText: string, widens = false): Fix {
  return { title: `Change to ${newText}`, edits: [{ range, newText }], ...(widens && { widens }) };
}

/** Puts the likeliest of the known words in place of a mistyped one. */
export function respell(
  range: Range,
  typed: string,
  known: Iterable<string>,
  widens = false,
): Fix | undefined {
  const word = closest(typed, known);
  return word ? rewrite(range, scalarText(word), widens || WIDENING_WORDS.includes(word)) : undefined;
}

/** Takes an item out of a list, provided that no alias repeats it elsewhere. */
export function removeItem(yaml: YamlFile, path: KeyPath, title: string): Fix | undefined {
  const list = yaml.nodeAt(path.slice(0, -1));
  const index = Number(path.at(-1));
  if (!isSeq(list)) return undefined;
  const offsetsOf = (at: number): readonly number[] | undefined =>
    (list.items[at] as { range?: number[] } | undefined)?.range;
  let [start = 0, end = 0] = offsetsOf(index) ?? [];
  if (!list.flow) {
    // Comments can stand between an item and its dash.
    start = yaml.lineStart(start);
    while (start > 0 && !/^\s*-(\s|$)/.test(yaml.text.slice(start, yaml.lineEnd(start))))
      start = yaml.lineStart(start - 1);
    end = yaml.nextLineStart(end - 1);
  } else if (index > 0) {
    start = offsetsOf(index - 1)?.[1] ?? start;
  } else {
    end = offsetsOf(1)?.[0] ?? end + (/^\s*,/.exec(yaml.text.slice(end, end + 200))?.[0].length ?? 0);
  }
  if (yaml.isRepeated(start, end)) return undefined;
  return { title, edits: [{ range: yaml.span([start, end]), newText: '' }] };
}

/** Adds a key that gives agents more to a rule, after its first one. */
export function addKey(yaml: YamlFile, ruleAt: KeyPath, pair: string): Fix | undefined {
  const rule = yaml.nodeAt(ruleAt);
  const second = isMap(rule) ? rule.items[1]?.key : undefined;
  const start = isNode(second) ? second.range?.[0] : undefined;
  if (!isMap(rule) || start === undefined) return undefined;
  const newText = pair + (rule.flow ? ', ' : `\n${' '.repeat(start - yaml.lineStart(start))}`);
  return { title: `Add ${pair}`, edits: [{ range: yaml.span([start, start]), newText }], widens: true };
}

/** Takes a pattern out of an inherited rule. */
export function exceptFrom(yaml: YamlFile, name: string, pattern: string): Fix {
  const edits = addToList(yaml, ['except', name], pattern);
  return { title: `Take ${pattern} out of rule ${name}`, edits, widens: true };
}
