// The daemon's standard error is its log file, opened for appending. So the file can be shortened in place
// while the daemon runs, and the next entry still goes to its end.
import { readFileSync, statSync, watch, writeFileSync } from 'node:fs';

export const MAX_LOG_BYTES = 1024 * 1024;

/** Drops the oldest entries of a log that has passed its limit, and leaves the newest half. */
function shorten(path: string): void {
  try {
    if (statSync(path).size <= MAX_LOG_BYTES) return;
    const newest = readFileSync(path).subarray(-MAX_LOG_BYTES / 2);
    writeFileSync(path, newest.subarray(newest.indexOf('\n') + 1));
  } catch {
    // The log is gone, or its disk is full. Logging that would only bring this function back.
  }
}

/** Shortens the log now and whenever it grows too long, until the function that it returns is called. */
export function capLogSize(path: string): () => void {
  shorten(path);
  try {
    const watcher = watch(path, { persistent: false }, () => shorten(path)).on('error', () => {});
    return () => watcher.close();
  } catch {
    // The system has no watches left, so the log is looked at once a minute.
    const timer = setInterval(() => shorten(path), 60_000).unref();
    return () => clearInterval(timer);
  }
}
