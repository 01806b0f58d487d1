import { isMap, isNode, isScalar, isSeq } from 'yaml';
import { scalarText } from './values';
import type { Fix, KeyPath, YamlFile } from './yaml-file';

/** The keys and their list on one line, as in `sandbox: { env: [NAME] }`. */
function nested([key = '', ...rest]: KeyPath, item: string): string {
  return `${scalarText(String(key))}: ${rest.length > 0 ? `{ ${nested(rest, item)} }` : `[${item}]`}`;
}

/** Edits that add a text to the list at `keys`, which need not exist yet, and leave every other character alone. */
export function addToList(yaml: YamlFile, keys: KeyPath, value: string): Fix['edits'] {
  const item = scalarText(value);
  const insert = (offset: number, newText: string): Fix['edits'][number] => ({
    range: yaml.span([offset, offset]),
    newText,
  });
  const newLineAt = (offset: number): string => `\n${' '.repeat(offset - yaml.lineStart(offset))}`;

  function addIn(node: unknown, left: KeyPath): Fix['edits'] {
    const [start = 0, end = 0] = (isNode(node) ? node.range : undefined) ?? [];
    const [key, ...rest] = left;
    if (isScalar(node) && node.value === null) {
      const newText = key === undefined ? `[${item}]` : `{ ${nested(left, item)} }`;
      const afterColon = yaml.text.slice(0, start).trimEnd().length;
      return [
        start === end ? insert(afterColon, ` ${newText}`) : { range: yaml.span([start, end]), newText },
      ];
    }
    if (key === undefined) {
      // A single value stands for a list of one.
      if (!isSeq(node)) return [insert(start, `[${item}, `), insert(end, ']')];
      if (!node.flow) return [insert(start, `- ${item}${newLineAt(start)}`)];
      return [insert(start + 1, node.items.length > 0 ? `${item}, ` : item)];
    }
    if (typeof key !== 'string') return addIn(isSeq(node) ? node.items[Number(key)] : node, rest);
    const pair = yaml.pairOf(node, key);
    if (pair) return addIn(pair.value, rest);
    // A rule starts with its name, so its new key comes last.
    const last = isMap(node) && keys[0] === 'rules' ? node.items.at(-1)?.value : undefined;
    if (isMap(node) && isNode(last)) {
      const lastEnd = yaml.text.slice(0, last.range?.[1]).trimEnd().length;
      if (node.flow) return [insert(lastEnd, `, ${nested(left, item)}`)];
      return [insert(yaml.lineEnd(lastEnd), newLineAt(start) + nested(left, item))];
    }
    if (isMap(node) && node.flow)
      return [insert(start + 1, ` ${nested(left, item)}${node.items.length > 0 ? ',' : ' '}`)];
    // A new section goes below the lines that say what the file is.
    const above = left === keys ? (yaml.pairOf(node, 'extends') ?? yaml.pairOf(node, 'version')) : undefined;
    const aboveEnd = isNode(above?.value) ? above.value.range?.[1] : undefined;
    if (aboveEnd === undefined) return [insert(start, `${nested(left, item)}${newLineAt(start)}`)];
    const lineEnd = yaml.lineEnd(yaml.text.slice(0, aboveEnd).trimEnd().length);
    return [insert(lineEnd, `${newLineAt(start)}${nested(left, item)}`)];
  }
  return addIn(yaml.nodeAt([]), keys);
}
