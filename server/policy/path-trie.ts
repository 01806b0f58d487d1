import { nameExpression, type Segment } from './path-pattern';
import { obtain, WildcardIndex } from './wildcard';

class Node<Value> {
  /** Of the patterns that end here. */
  readonly values: Value[] = [];
  readonly named = new Map<string, Node<Value>>();
  readonly globbed = new Map<string, Node<Value>>();
  globs?: WildcardIndex<{ glob: string; expression?: RegExp; node: Node<Value> }>;
  /** Where a following `**` leads. */
  anyDepth?: Node<Value>;
  /** Of the patterns that go on from here. */
  readonly later: Value[] = [];

  constructor(readonly loops = false) {}
}

/** Many path patterns, matched in one pass over a path's names. A pattern covers all beneath what it names. */
export class PathTrie<Value> {
  private readonly root = new Node<Value>();

  constructor(private readonly ignoresCase: boolean) {}

  add(segments: Segment[], value: Value): void {
    let node = this.root;
    for (const segment of segments) {
      if (segment === '**' && node.loops) continue;
      node.later.push(value);
      node = this.child(node, segment);
    }
    node.values.push(value);
  }

  /** The values of the patterns that cover this path. */
  covering(names: string[]): Value[] {
    const found: Value[] = [];
    this.walk(names, found);
    return found;
  }

  /** The values of the patterns that could start to cover somewhere beneath this folder. */
  beneath(names: string[]): Value[] {
    return this.walk(names, []).flatMap((node) => node.later);
  }

  private child(node: Node<Value>, segment: Segment): Node<Value> {
    if (segment === '**') return (node.anyDepth ??= new Node(true));
    const runs = segment.runs.map((run) => this.fold(run));
    if (runs.length === 1) return obtain(node.named, runs.join(''), () => new Node());
    const glob = this.fold(segment.glob);
    return obtain(node.globbed, glob, () => {
      const child = new Node<Value>();
      (node.globs ??= new WildcardIndex()).add(runs, { glob, node: child });
      return child;
    });
  }

  private walk(names: string[], found: Value[]): Node<Value>[] {
    let active: Node<Value>[] = [];
    const enter = (node: Node<Value> | undefined): void => {
      if (!node || active.includes(node)) return;
      active.push(node);
      for (const value of node.values) found.push(value);
      enter(node.anyDepth);
    };
    enter(this.root);
    for (const written of names) {
      if (active.length === 0) break;
      const name = this.fold(written);
      const previous = active;
      active = [];
      for (const node of previous) {
        if (node.loops) enter(node);
        enter(node.named.get(name));
        for (const child of node.globs?.candidates(name) ?? []) {
          if ((child.expression ??= nameExpression(child.glob)).test(name)) enter(child.node);
        }
      }
    }
    return active;
  }

  private fold(name: string): string {
    return this.ignoresCase ? foldCase(name) : name;
  }
}

/** By way of upper case, so that `ſ` equals `s` as it does on such volumes. */
export function foldCase(name: string): string {
  return name
    .replace(/\P{ASCII}/gu, (letter) => letter.toUpperCase())
    .toLowerCase()
    .replaceAll('ς', 'σ');
}
