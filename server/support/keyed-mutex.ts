import { Mutex } from 'async-mutex';

/** Work for the same key takes turns, in the order of asking. A key that nobody waits for takes no memory. */
export class KeyedMutex<Key> {
  private readonly mutexes = new Map<Key, Mutex>();

  async runExclusive<Result>(key: Key, work: () => Promise<Result> | Result): Promise<Result> {
    const mutex = this.mutexes.get(key) ?? new Mutex();
    this.mutexes.set(key, mutex);
    try {
      return await mutex.runExclusive(work);
    } finally {
      if (!mutex.isLocked() && this.mutexes.get(key) === mutex) this.mutexes.delete(key);
    }
  }
}
