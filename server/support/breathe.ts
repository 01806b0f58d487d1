import { setImmediate } from 'node:timers/promises';

let due = 0;

/** Walks use synchronous calls, which are several times faster, and await this to let other work through. */
export function breathe(): Promise<void> | undefined {
  if (performance.now() < due) return undefined;
  return setImmediate().then(() => void (due = performance.now() + 5));
}
