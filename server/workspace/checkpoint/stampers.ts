// Looking at a large tree is nearly all system calls, so several threads share it, as git's do.
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { mapWithYields } from '../../support/event-loop';
import { deviceThatDatesFolders } from './folder-lists';
import { pathsIn, stampFolder } from './folder-stamp';

/** Below this many entries, starting a thread costs more than it saves. */
const ENTRIES_PER_THREAD = 10_000;
const THREADS = Math.min(availableParallelism(), 8);

type Stamps = (string | null)[];

/** Serves one caller at a time. */
export class Stampers {
  private readonly workers: Worker[] = [];

  /** It may write in `scratch`, to learn how that file system behaves. */
  constructor(private readonly scratch: string) {}

  /** `sizes` says how many entries each folder had when it was last listed. */
  async stamp(sizes: Map<string, number>): Promise<Map<string, string | null>> {
    const total = [...sizes.values()].reduce((sum, size) => sum + size + 1, 0);
    const threads = Math.min(THREADS, Math.floor(total / ENTRIES_PER_THREAD));
    if (threads === 0)
      return new Map(await mapWithYields(sizes.keys(), (folder) => [folder, stampFolder(pathsIn(folder))]));

    const shares = Array.from({ length: threads }, (): string[] => []);
    let dealt = 0;
    for (const [folder, size] of sizes) {
      shares[Math.floor((dealt / total) * threads)]?.push(folder);
      dealt += size + 1;
    }
    try {
      const stamps = (await Promise.all(shares.map((share, index) => this.ask(index, share)))).flat();
      return new Map(shares.flat().map((folder, index) => [folder, stamps[index] ?? null]));
    } catch (error) {
      // The other threads may still answer, and the next caller must not take that for its own answer.
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.splice(0).map((worker) => worker.terminate()));
  }

  private async ask(index: number, folders: string[]): Promise<Stamps> {
    const worker = (this.workers[index] ??= new Worker(join(__dirname, 'stamp-worker.js'), {
      workerData: deviceThatDatesFolders(this.scratch),
    }));
    worker.postMessage(folders);
    const [stamps] = (await once(worker, 'message')) as [Stamps];
    worker.unref();
    return stamps;
  }
}
