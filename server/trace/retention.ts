import { rmSync, statSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { type Head, readHead } from './chain';
import { sizeOfPolicyCopies } from './policy-copies';
import { type ListedTrace, listTraces, sizeOf, subfolders, tracesFolder } from './trace-files';

export interface Retention {
  keep: number;
  size: number;
  /** Whether a session may still add to its trace, which is then not removed to make room. */
  isLive(head: Head, trace: ListedTrace): boolean;
  removed(head: Head): void;
}

function headIfReadable(trace: ListedTrace): Head | undefined | 'newer' {
  try {
    return readHead(trace);
  } catch {
    return 'newer';
  }
}

/** Removes whole sessions of every workspace: those past their age, then the oldest until the rest fit. */
export async function removeOldTraces(state: string, retention: Retention): Promise<void> {
  const traces: (ListedTrace & { bytes: number })[] = [];
  for (const folder of subfolders(tracesFolder(state))) {
    for (const trace of listTraces(folder))
      traces.push({ ...trace, bytes: trace.size + sizeOf(trace.rows) + sizeOfPolicyCopies(trace) });
    await setImmediate();
  }
  let total = traces.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const trace of traces.sort((a, b) => a.updated - b.updated)) {
    const expired = Date.now() - trace.updated > retention.keep;
    if (!expired && total <= retention.size) return;
    const head = headIfReadable(trace);
    const written = statSync(trace.events, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (head === 'newer' || written !== trace.updated) continue;
    if (!expired && head && retention.isLive(head, trace)) continue;
    rmSync(trace.folder, { recursive: true, force: true });
    total -= trace.bytes;
    if (head) retention.removed(head);
    await setImmediate();
  }
}
