// Completes half-typed YAML, which often does not parse. It puts a marker word at the cursor, parses that text, and
// sees where in the policy's structure the marker ended up.
import { type CompletionItem, CompletionItemKind, InsertTextFormat } from 'vscode-languageserver/node';
import { isMap } from 'yaml';
import { scalarText } from '../../policy/yaml/values';
import { shapeAt } from '../../policy/yaml/format-shape';
import { type KeyPath, type Range, type YamlFile } from '../../policy/yaml/yaml-file';
import { readYamlFile } from '../../policy/reading/read-yaml';
import { ACTIONS } from '../../protocol/decision';
import { valuesFor } from './completion-values';
import type { PastAccess } from '../history';
import type { OpenPolicyFile } from '../open-policies';
import { SNIPPETS } from './snippets';
import { keysOf, type KeyOrValue, keyOrValueAt } from './key-or-value';

/** This word is put at the cursor, so that the parser has something to find there. */
const CARET_MARKER = 'cursorMark';

interface Cursor {
  /** The text with the mark in it. */
  yaml: YamlFile;
  spot: KeyOrValue;
  /** What a completion replaces, in the real text. */
  range: Range;
  /** The part of the range that is before the cursor, without an opening quote. */
  typed: string;
  /** The dash to insert where the completion starts a new item of a list, or an empty text. */
  dash: string;
}

/** Half-typed text is tried as a key, as a new item of a list, and as it stands. */
function findCursor(real: YamlFile, offset: number): Cursor | null {
  const { text } = real;
  const [lineStart, lineEnd] = [real.lineStart(offset), real.lineEnd(offset)];
  const [before, after] = [text.slice(lineStart, offset), text.slice(offset, lineEnd)];
  const [, lead, word = ''] = /^( *(?:- +)*)(\w*)$/.exec(before) ?? [];
  const isAlone = lead !== undefined && /^\w*\s*$/.test(after);
  const attempts = isAlone ? (lead.trim() === '' ? ['', '- '] : ['']) : [null];

  const cursors = attempts.flatMap((dash): Cursor[] => {
    const line = dash === null ? before + CARET_MARKER + after : `${lead}${dash}${word}${CARET_MARKER}:`;
    const yaml = readYamlFile(real.file, text.slice(0, lineStart) + line + text.slice(lineEnd));
    const mark = offset + (dash?.length ?? 0);
    const spot = keyOrValueAt(yaml, mark + 1);
    if (!spot) return [];
    const [from = 0, to = 0] = spot.node.range ?? [];
    const start =
      dash === null
        ? Math.max(from, lineStart + before.length - before.trimStart().length)
        : offset - word.length;
    const end =
      dash === null
        ? to - CARET_MARKER.length > lineEnd
          ? offset
          : to - CARET_MARKER.length
        : offset + after.trimEnd().length;
    const typed = text.slice(start, offset).replace(/^['"]/, '');
    return [
      {
        yaml,
        spot,
        range: real.span([Math.min(start, offset), Math.max(end, offset)]),
        typed,
        dash: dash ?? '',
      },
    ];
  });
  const fits = ({ yaml, spot, dash }: Cursor): boolean =>
    yaml.document?.errors.every(
      ({ pos }) => pos[0] < lineStart || pos[0] > lineEnd + CARET_MARKER.length + 4,
    ) === true &&
    (dash !== '' || !isBareList(spot.path.slice(0, -1)));
  return cursors.find(fits) ?? cursors[0] ?? null;
}

const isBareList = (path: KeyPath): boolean =>
  typeof path.at(-1) === 'string' && shapeAt(path)?.isList === true;

function keyItems({ yaml, spot, range, dash }: Cursor, hasColon: boolean): CompletionItem[] {
  const parent = spot.path.slice(0, -1);
  const keys = (shapeAt(parent)?.keys ?? []).filter((key) => !spot.siblings.includes(key));
  const items = keys.map((key, index): CompletionItem => ({
    label: key,
    kind: CompletionItemKind.Property,
    documentation: { kind: 'markdown', value: shapeAt([...parent, key])?.description ?? '' },
    sortText: String(index).padStart(2, '0'),
    textEdit: { range, newText: hasColon ? key : `${dash}${key}: ` },
  }));
  const map = yaml.nodeAt(parent);
  const isNewItem = spot.siblings.length === 0 && !hasColon && isMap(map) && !map.flow;
  const snippets = isNewItem ? SNIPPETS.filter(({ section }) => section === keysOf(parent)) : [];
  return items.concat(
    snippets.map(({ label, lines }) => ({
      label,
      kind: CompletionItemKind.Snippet,
      insertTextFormat: InsertTextFormat.Snippet,
      sortText: ` ${label}`,
      // The editor indents later lines as far as the first.
      textEdit: { range, newText: dash + lines.join('\n  ') },
    })),
  );
}

/**
 * A snippet's label has several words, and no key has. So where those are being typed, this asks what could stand
 * there without them, and lets the snippets that fit replace them all.
 */
function snippetsForWords(real: YamlFile, offset: number): CompletionItem[] {
  const { text } = real;
  const [words = ''] =
    /(?<=^ *(?:- +)?)[a-z]+ [a-z ]*$/i.exec(text.slice(real.lineStart(offset), offset)) ?? [];
  if (words === '' || text.slice(offset, real.lineEnd(offset)).trim() !== '') return [];
  const start = offset - words.length;
  const cursor = findCursor(readYamlFile(real.file, text.slice(0, start) + text.slice(offset)), start);
  if (cursor?.spot.part !== 'key') return [];
  return keyItems({ ...cursor, range: real.span([start, offset]) }, false).filter(
    ({ kind }) => kind === CompletionItemKind.Snippet,
  );
}

/** `history` gives what agents did in the page's workspace. */
export function complete(
  page: OpenPolicyFile,
  offset: number,
  history: () => PastAccess[],
): CompletionItem[] {
  const real = page.yaml;
  const snippets = real.document ? snippetsForWords(real, offset) : [];
  if (snippets.length > 0) return snippets;
  const cursor = real.document && findCursor(real, offset);
  if (!cursor) return [];
  const { yaml, spot, range, typed, dash } = cursor;
  const path = spot.part === 'key' ? spot.path.slice(0, -1) : spot.path;
  if (spot.part === 'key' && shapeAt(path)?.keys.length) {
    return keyItems(cursor, /^\s*:/.test(real.text.slice(real.offsetAt(range.end), real.lineEnd(offset))));
  }

  const owner = yaml.nodeAt(path.slice(0, typeof path[1] === 'number' ? 2 : 1));
  const action = ACTIONS.find((each) => isMap(owner) && owner.has(each));
  const { words = [], description = '' } = shapeAt(path) ?? {};
  const offers = valuesFor({ page, keys: keysOf(path), action, typed, history });
  const quote = /^['"]/.exec(real.text.slice(real.offsetAt(range.start), offset))?.[0] ?? '';
  return [
    ...words.map((word) => ({
      label: word,
      kind: CompletionItemKind.EnumMember,
      documentation: { kind: 'markdown' as const, value: description },
      newText: word,
    })),
    ...offers.map((offer) => ({ ...offer, newText: scalarText(offer.label) })),
  ].map(({ newText, ...item }, index) => ({
    ...item,
    filterText: quote + item.label,
    sortText: String(index).padStart(4, '0'),
    textEdit: { range, newText: dash + newText },
  }));
}
