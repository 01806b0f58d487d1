import { setFlagsFromString } from 'node:v8';

let roomy = 0;

/** Under a stream of small calls V8 would keep some 70 MB of garbage, which makes none of them quicker. */
export function keepHeapSmall(): void {
  if (roomy === 0) setFlagsFromString('--semi-space-growth-factor=1 --optimize-for-size');
}

/** For a command, whose connections and large change sets a small heap slows by a third. */
export async function withRoomyHeap<Result>(work: () => Promise<Result>): Promise<Result> {
  roomy++;
  setFlagsFromString('--semi-space-growth-factor=2 --no-optimize-for-size');
  try {
    return await work();
  } finally {
    roomy--;
    keepHeapSmall();
  }
}
