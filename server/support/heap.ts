import { setFlagsFromString } from 'node:v8';

/** V8's flags belong to the whole process, so this count of the work that needs a large heap does too. */
let roomyWork = 0;

/** Makes V8 collect early. Under a stream of small calls it would otherwise keep some 70 MB of garbage. */
export function keepHeapSmall(): void {
  if (roomyWork === 0) setFlagsFromString('--semi-space-growth-factor=1 --optimize-for-size');
}

/** Most commands are over by then, and a stream of them would only fill a larger heap with garbage. */
const ROOMY_AFTER_MS = 300;

/**
 * Lets the heap grow once `work` has lasted a while. A small heap slows a command's connections and large change sets
 * by a third.
 */
export async function withRoomyHeap<Result>(work: () => Promise<Result>): Promise<Result> {
  let isRoomy = false;
  const timer = setTimeout(() => {
    isRoomy = true;
    roomyWork++;
    setFlagsFromString('--semi-space-growth-factor=2 --no-optimize-for-size');
  }, ROOMY_AFTER_MS).unref();
  try {
    return await work();
  } finally {
    clearTimeout(timer);
    if (isRoomy) {
      roomyWork--;
      keepHeapSmall();
    }
  }
}
