// Any part of the daemon wraps work that may take long in `withProgress`. Scans and landings lie far below any
// connection, so they only announce their work. The daemon's `ProgressBoard` decides what people hear of it.
import { channel } from 'node:diagnostics_channel';
import { isWithin } from './paths';

/** Each message on these is a `Work`. */
export const WORK_STARTED = channel('airlock:work:started');
export const WORK_ENDED = channel('airlock:work:ended');

/** The work counts here. With a total it is shown as a share, and without one as a number. */
export interface Progress {
  done: number;
  total?: number;
}

export interface Work {
  folders: string[];
  title: string;
  progress: Progress;
  started: number;
}

export interface LongWork {
  /** It concerns whoever works in one of these folders, or beneath one. */
  folders: string[];
  /** These are Airlock's own words and numbers, and never a name that came from elsewhere. */
  text: string;
}

/** Runs work that may take long. It must not include a wait for a person. */
export async function withProgress<Result>(
  where: string | string[],
  title: string,
  run: (progress: Progress) => Promise<Result>,
): Promise<Result> {
  const work: Work = { folders: [where].flat(), title, progress: { done: 0 }, started: performance.now() };
  WORK_STARTED.publish(work);
  try {
    return await run(work.progress);
  } finally {
    WORK_ENDED.publish(work);
  }
}

/** What to show somebody who works in these folders. Where one work is part of another, the newer says more. */
export function progressIn(folders: string[], all: LongWork[]): string | null {
  const holdsOne = (top: string): boolean => folders.some((folder) => isWithin(top, folder));
  return all.findLast((work) => work.folders.some(holdsOne))?.text ?? null;
}
