// Tells people about work that takes long. Any part of the daemon wraps such work in `withProgress`, and whoever
// has a person to show it to listens. Work that ends within a second, as nearly all does, is never mentioned.
import { isWithin } from './paths';

const SHOWN_AFTER_MS = 1000;
const UPDATE_EVERY_MS = 250;

/** The work counts here. With a total it is shown as a share, and without one as a number. */
export interface Progress {
  done: number;
  total?: number;
}

export interface LongWork {
  /** It concerns whoever works in one of these folders, or beneath one. */
  folders: string[];
  /** These are Airlock's own words and numbers, and never a name that came from elsewhere. */
  text: string;
}

interface Work {
  folders: string[];
  title: string;
  progress: Progress;
  started: number;
}

/** Scans and landings lie far below any connection, so they and their listeners meet here, once for the process. */
const running = new Set<Work>();
const listeners = new Set<(all: LongWork[]) => void>();
let timer: NodeJS.Timeout | undefined;
let isAnyShown = false;

function describe({ title, progress: { done, total } }: Work): string {
  // Work that has counted to its end may still have to finish.
  if (total) return `${title}: ${Math.min(99, Math.floor((100 * done) / total))}%`;
  return done > 0 ? `${title}: ${done.toLocaleString('en')} so far` : title;
}

function tellListeners(): void {
  const long = [...running].filter(({ started }) => performance.now() - started >= SHOWN_AFTER_MS);
  if (long.length === 0 && !isAnyShown) return;
  isAnyShown = long.length > 0;
  const all = long.map((work) => ({ folders: work.folders, text: describe(work) }));
  for (const listener of listeners) listener(all);
}

/** Runs work that may take long. It must not include a wait for a person. */
export async function withProgress<Result>(
  where: string | string[],
  title: string,
  run: (progress: Progress) => Promise<Result>,
): Promise<Result> {
  const work = { folders: [where].flat(), title, progress: { done: 0 }, started: performance.now() };
  running.add(work);
  timer ??= setInterval(tellListeners, UPDATE_EVERY_MS).unref();
  try {
    return await run(work.progress);
  } finally {
    running.delete(work);
    if (running.size === 0) {
      clearInterval(timer);
      timer = undefined;
    }
    if (performance.now() - work.started >= SHOWN_AFTER_MS) tellListeners();
  }
}

/** Gives `listener` all long work, oldest first, while there is some and once after. Returns what stops that. */
export function followProgress(listener: (all: LongWork[]) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** What to show somebody who works in these folders. Where one work is part of another, the newer says more. */
export function progressIn(folders: string[], all: LongWork[]): string | null {
  const holdsOne = (top: string): boolean => folders.some((folder) => isWithin(top, folder));
  return all.findLast((work) => work.folders.some(holdsOne))?.text ?? null;
}
