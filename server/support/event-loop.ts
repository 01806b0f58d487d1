import { setImmediate } from 'node:timers/promises';

let due = 0;

/** Walks use synchronous calls, which are several times faster, and await this to let other work through. */
export function yieldToEventLoop(): Promise<void> | undefined {
  if (performance.now() < due) return undefined;
  return setImmediate().then(() => void (due = performance.now() + 5));
}

/** As `map`, in order, with pauses to let other work through. */
export async function mapWithYields<Item, Result>(
  items: Iterable<Item>,
  convert: (item: Item, index: number) => Result | Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    const result = convert(item, results.length);
    results.push(result instanceof Promise ? await result : result);
    const pause = yieldToEventLoop();
    if (pause) await pause;
  }
  return results;
}

/** As `filter`, in order, with pauses to let other work through. */
export async function filterWithYields<Item>(
  items: readonly Item[],
  keep: (item: Item) => boolean | Promise<boolean>,
): Promise<Item[]> {
  const kept = await mapWithYields(items, keep);
  return items.filter((_, index) => kept[index]);
}
