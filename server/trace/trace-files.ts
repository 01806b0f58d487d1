import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { StoredEvent } from '../protocol/trace';
import { unlessMissing } from '../support/errors';
import { fileNameFor } from '../support/ids';

export const FORMAT = 1;

/** The files of one session's trace. `summary` and `rows` are an index, which can be made again. */
export interface TraceFiles {
  folder: string;
  events: string;
  head: string;
  summary: string;
  rows: string;
}

export const tracesFolder = (state: string): string => join(state, 'traces');

export const workspaceFolder = (state: string, workspace: string): string =>
  join(tracesFolder(state), fileNameFor(workspace));

function filesIn(folder: string): TraceFiles {
  return {
    folder,
    events: join(folder, 'events.jsonl'),
    head: join(folder, 'head.json'),
    summary: join(folder, 'summary.json'),
    rows: join(folder, 'rows.bin'),
  };
}

export const folderNameFor = (session: string): string =>
  /^[a-z0-9-]{1,80}$/.test(session) ? session : `_${fileNameFor(session)}`;

export function traceFiles(state: string, workspace: string, session: string): TraceFiles {
  return filesIn(join(workspaceFolder(state, workspace), folderNameFor(session)));
}

export function subfolders(folder: string): string[] {
  const entries = unlessMissing(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.filter((entry) => entry.isDirectory()).map((entry) => join(folder, entry.name));
}

export interface ListedTrace extends TraceFiles {
  /** When its last event was written. */
  updated: number;
  size: number;
}

/** Returns the traces in a workspace's folder, the last written first. */
export function listTraces(folder: string): ListedTrace[] {
  return subfolders(folder)
    .map(filesIn)
    .map((files) => {
      const stats = statSync(files.events, { throwIfNoEntry: false });
      return { ...files, updated: stats?.mtimeMs ?? 0, size: stats?.size ?? 0 };
    })
    .sort((a, b) => b.updated - a.updated);
}

export const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** A line without its line feed, and the byte offsets of its start and of the next line. */
export interface Line {
  bytes: Buffer;
  from: number;
  to: number;
}

/** Returns the whole lines between two offsets. A last line with no line feed is torn, or still being written. */
export function* readLines(path: string, from = 0, to = Infinity): Generator<Line> {
  const file = unlessMissing(() => openSync(path, 'r'));
  if (file === undefined) return;
  try {
    // Reads start small, since many callers want one line.
    for (let length = 2048; from < to;) {
      const buffer = Buffer.allocUnsafe(Math.min(length, to - from));
      const chunk = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, from));
      let start = 0;
      for (let end; (end = chunk.indexOf(10, start)) >= 0; start = end + 1) {
        yield { bytes: chunk.subarray(start, end), from: from + start, to: from + end + 1 };
      }
      if (chunk.length < length) return;
      from += start;
      length = start === 0 ? length * 4 : Math.min(length * 4, 256 * 1024);
    }
  } finally {
    closeSync(file);
  }
}

/** Returns the event on a line, or undefined where the line is damaged, which `trace verify` reports. */
export function parseEvent(bytes: Buffer): StoredEvent | undefined {
  let event: StoredEvent | null;
  try {
    event = JSON.parse(bytes.toString()) as StoredEvent | null;
  } catch {
    return undefined;
  }
  if (typeof event?.type !== 'string' || typeof event.seq !== 'number') return undefined;
  if (event.type === 'call' && typeof event.target !== 'string') return undefined;
  return Number.isNaN(Date.parse(event.time)) ? undefined : event;
}

export function* readEvents(path: string, from?: number, to?: number): Generator<StoredEvent> {
  for (const { bytes } of readLines(path, from, to)) {
    const event = parseEvent(bytes);
    if (event) yield event;
  }
}
