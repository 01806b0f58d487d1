import { type LongWork, type Work, WORK_ENDED, WORK_STARTED } from '../support/progress';

const SHOWN_AFTER_MS = 1000;
const UPDATE_EVERY_MS = 250;

const isLong = ({ started }: Work): boolean => performance.now() - started >= SHOWN_AFTER_MS;

function describe({ title, progress: { done, total } }: Work): string {
  // Work that has counted to its end may still have to finish.
  if (total) return `${title}: ${Math.min(99, Math.floor((100 * done) / total))}%`;
  return done > 0 ? `${title}: ${done.toLocaleString('en')} so far` : title;
}

/** Tells people about work that takes long. Work that ends within a second, as nearly all does, is never mentioned. */
export class ProgressBoard {
  private readonly running = new Set<Work>();
  private readonly listeners = new Set<(all: LongWork[]) => void>();
  private timer: NodeJS.Timeout | undefined;
  private isAnyShown = false;

  constructor() {
    WORK_STARTED.subscribe(this.started);
    WORK_ENDED.subscribe(this.ended);
  }

  /** Gives `listener` all long work, oldest first, while there is some and once after. Returns what stops that. */
  follow(listener: (all: LongWork[]) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  close(): void {
    WORK_STARTED.unsubscribe(this.started);
    WORK_ENDED.unsubscribe(this.ended);
    clearInterval(this.timer);
  }

  private readonly started = (work: unknown): void => {
    this.running.add(work as Work);
    this.timer ??= setInterval(() => this.tellListeners(), UPDATE_EVERY_MS).unref();
  };

  private readonly ended = (work: unknown): void => {
    this.running.delete(work as Work);
    if (this.running.size === 0) {
      clearInterval(this.timer);
      this.timer = undefined;
    }
    if (isLong(work as Work)) this.tellListeners();
  };

  private tellListeners(): void {
    const long = [...this.running].filter(isLong);
    if (long.length === 0 && !this.isAnyShown) return;
    this.isAnyShown = long.length > 0;
    const all = long.map((work) => ({ folders: work.folders, text: describe(work) }));
    for (const listener of this.listeners) listener(all);
  }
}
