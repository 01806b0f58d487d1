// Matches many path patterns in one pass over a path's names. Patterns that start alike share nodes, and the walk
// follows every node that could still match, so its cost depends on the path and hardly on the number of rules.
import { nameExpression, type Segment } from './path-pattern';
import { getOrCreate, WildcardIndex } from './wildcard';

class Node<Value> {
  /** The values of the patterns that end here. */
  readonly values: Value[] = [];
  readonly named = new Map<string, Node<Value>>();
  readonly globbed = new Map<string, Node<Value>>();
  globs?: WildcardIndex<{ glob: string; expression?: RegExp; node: Node<Value> }>;
  /** Where a following `**` leads. */
  anyDepth?: Node<Value>;
  /** The values of the patterns that go on from here. */
  readonly later: Value[] = [];

  constructor(readonly loops = false) {}
}

/** Where the patterns stand after one more name of a path. */
interface Step<Value> {
  name: string;
  active: Node<Value>[];
  /** The values of the patterns that have ended so far. */
  found: Value[];
}

function enter<Value>(step: Step<Value>, node: Node<Value> | undefined): void {
  if (!node || step.active.includes(node)) return;
  step.active.push(node);
  if (node.values.length > 0) step.found = step.found.concat(node.values);
  enter(step, node.anyDepth);
}

/** A pattern covers all that is beneath what it names. */
export class PathTrie<Value> {
  private readonly root = new Node<Value>();
  /** The last walk. Paths tend to come folder by folder, so the next shares most of it. */
  private readonly lastWalk: Step<Value>[] = [];

  constructor(private readonly ignoresCase: boolean) {}

  add(segments: Segment[], value: Value): void {
    this.lastWalk.length = 0;
    let node = this.root;
    for (const segment of segments) {
      if (segment === '**' && node.loops) continue;
      node.later.push(value);
      node = this.child(node, segment);
    }
    node.values.push(value);
  }

  /** Returns the values of the patterns that cover this path. */
  covering(names: string[]): Value[] {
    return this.walk(names).found;
  }

  /** Returns the values of the patterns that could start to cover somewhere beneath this folder. */
  beneath(names: string[]): Value[] {
    return this.walk(names).active.flatMap((node) => node.later);
  }

  private child(node: Node<Value>, segment: Segment): Node<Value> {
    if (segment === '**') return (node.anyDepth ??= new Node(true));
    const runs = segment.runs.map((run) => this.fold(run));
    if (runs.length === 1) return getOrCreate(node.named, runs.join(''), () => new Node());
    const glob = this.fold(segment.glob);
    return getOrCreate(node.globbed, glob, () => {
      const child = new Node<Value>();
      (node.globs ??= new WildcardIndex()).add(runs, { glob, node: child });
      return child;
    });
  }

  private walk(names: string[]): Step<Value> {
    const { lastWalk } = this;
    let step = lastWalk[0];
    if (!step) enter((lastWalk[0] = step = { name: '', active: [], found: [] }), this.root);
    let depth = 0;
    for (const name of names) {
      if (step.active.length === 0) break;
      let next = lastWalk[++depth];
      if (next?.name !== name) {
        lastWalk.length = depth;
        lastWalk.push((next = this.advance(step, name)));
      }
      step = next;
    }
    return step;
  }

  private advance({ active, found }: Step<Value>, written: string): Step<Value> {
    const step: Step<Value> = { name: written, active: [], found };
    const name = this.fold(written);
    for (const node of active) {
      if (node.loops) enter(step, node);
      enter(step, node.named.get(name));
      if (!node.globs) continue;
      for (const child of node.globs.candidates(name)) {
        if ((child.expression ??= nameExpression(child.glob)).test(name)) enter(step, child.node);
      }
    }
    return step;
  }

  private fold(name: string): string {
    return this.ignoresCase ? foldCase(name) : name;
  }
}

/** Folds letter case by way of upper case, so that `ſ` equals `s` as it does on volumes that ignore case. */
export function foldCase(name: string): string {
  return name
    .replace(/\P{ASCII}/gu, (letter) => letter.toUpperCase())
    .toLowerCase()
    .replaceAll('ς', 'σ');
}
