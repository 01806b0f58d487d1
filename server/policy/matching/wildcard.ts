/** A pattern or target that cannot be understood, with a message for whoever wrote it. */
export class PatternError extends Error {}

/** The literal runs between a pattern's `*` wildcards. A pattern with none has one run. */
export type Wildcard = string[];

export function parseWildcard(pattern: string): Wildcard {
  if (!pattern.includes('\\')) return pattern.split('*');
  const runs = [''];
  for (const [token] of pattern.matchAll(/\\?./gsu)) {
    if (token === '*') runs.push('');
    else runs[runs.length - 1] += token.replace(/^\\(?=.)/su, '');
  }
  return runs;
}

export function escapeWildcard(text: string): string {
  return text.replace(/[\\*]/g, '\\$&');
}

/** Each literal run is taken at the first place where it fits, so this never backtracks. */
export function matchesWildcard(runs: Wildcard, text: string): boolean {
  const head = runs[0] ?? '';
  if (runs.length === 1) return text === head;
  if (!text.startsWith(head)) return false;
  let position = head.length;
  for (const run of runs.slice(1, -1)) {
    const found = text.indexOf(run, position);
    if (found < 0) return false;
    position = found + run.length;
  }
  const tail = runs.at(-1) ?? '';
  return text.length - tail.length >= position && text.endsWith(tail);
}

/** Finds the patterns that may match a text by their literal start or end, without trying each. */
export class WildcardIndex<Value> {
  private readonly whole = new Map<string, Value[]>();
  private readonly heads = new Map<number, Map<string, Value[]>>();
  private readonly tails = new Map<number, Map<string, Value[]>>();

  add(runs: Wildcard, value: Value): void {
    const [head = '', tail = ''] = [runs[0], runs.at(-1)];
    const [byLength, key] = head.length >= tail.length ? [this.heads, head] : [this.tails, tail];
    const table = runs.length === 1 ? this.whole : getOrCreate(byLength, key.length, () => new Map());
    getOrCreate(table, key, (): Value[] => []).push(value);
  }

  candidates(text: string): Value[] {
    let found = this.whole.get(text) ?? [];
    for (const [length, table] of this.heads) {
      const values = table.get(text.slice(0, length));
      if (values) found = found.concat(values);
    }
    for (const [length, table] of this.tails) {
      const values = table.get(text.slice(-length));
      if (values) found = found.concat(values);
    }
    return found;
  }
}

/** Returns the value for a key, which it makes and stores on first use. */
export function getOrCreate<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}
