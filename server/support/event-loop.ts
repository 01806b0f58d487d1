import { setImmediate } from 'node:timers/promises';

const TIME_SLICE_MILLISECONDS = 5;

/** When the running work must next yield. A process has one event loop, so all of its walks share this one time. */
let nextYield = 0;

/**
 * Walks over folders use synchronous calls, which are several times faster. They await this at each step,
 * which lets other work run every few milliseconds and otherwise costs next to nothing.
 */
export function yieldToEventLoop(): Promise<void> | undefined {
  if (performance.now() < nextYield) return undefined;
  return setImmediate().then(() => void (nextYield = performance.now() + TIME_SLICE_MILLISECONDS));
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
  isWanted: (item: Item) => boolean | Promise<boolean>,
): Promise<Item[]> {
  const verdicts = await mapWithYields(items, isWanted);
  return items.filter((_, index) => verdicts[index]);
}
