import { isMap, isNode, isScalar, isSeq, type Node } from 'yaml';
import type { KeyPath, YamlFile } from '../../policy/yaml/yaml-file';

/** A key or a single value. The path of a key ends in that key. */
export interface KeyOrValue {
  path: KeyPath;
  part: 'key' | 'value';
  node: Node;
  /** Its text, without quotes. */
  text: string;
  /** The names of a key's neighbours. */
  siblings: string[];
}

export const textOf = (node: unknown): string => (isScalar(node) ? (node.source ?? '') : '');

/** Finds the key or value at an offset, in text that need not be valid. */
export function keyOrValueAt(yaml: YamlFile, offset: number): KeyOrValue | null {
  const containsOffset = (node: unknown): node is Node =>
    isNode(node) && !!node.range && node.range[0] <= offset && offset <= node.range[1];

  function search(node: unknown, path: KeyPath): KeyOrValue | null {
    if (isSeq(node)) {
      return node.items.reduce<KeyOrValue | null>(
        (found, item, index) => found ?? search(item, [...path, index]),
        null,
      );
    }
    if (!isMap(node))
      return containsOffset(node) ? { path, part: 'value', node, text: textOf(node), siblings: [] } : null;
    for (const { key, value } of node.items) {
      const below = [...path, textOf(key)];
      if (containsOffset(key)) {
        const siblings = node.items.filter((pair) => pair.key !== key).map((pair) => textOf(pair.key));
        return { path: below, part: 'key', node: key, text: textOf(key), siblings };
      }
      const found = search(value, below);
      if (found) return found;
    }
    return null;
  }
  return search(yaml.document?.contents, []);
}

/** Joins a path's keys without its indexes, as in `rules.when.agents`. */
export const keysOf = (path: KeyPath): string => path.filter((step) => typeof step === 'string').join('.');

/** The index of the rule or test that a path leads into. A single one can stand for the list. */
export const indexIn = (path: KeyPath): number => (typeof path[1] === 'number' ? path[1] : 0);

/** Returns the items of a list, for which a single value can stand. */
export function itemsAt(yaml: YamlFile, path: KeyPath): Node[] {
  const [list, parent] = [yaml.nodeAt(path), yaml.nodeAt(path.slice(0, -1))];
  if (list === parent || (isScalar(list) && list.value === null)) return [];
  return (isSeq(list) ? list.items : [list]).filter((item) => isNode(item));
}
