// A trace is a file with one event on each line. Each line starts with a hash of itself and of the line before, so a
// change to any event shows. A second file, the head, names the last event, so that cutting off the end shows too.
import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, ftruncateSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod';
import type { TraceEvent } from '../protocol/trace';
import { StoredRecord } from '../support/stored-record';
import { visible } from '../support/text';
import { FORMAT, parseEvent, readLines, type TraceFiles } from './trace-files';

const headSchema = z.object({
  workspace: z.string(),
  session: z.string(),
  seq: z.int(),
  hash: z.string().min(1),
  /** The size of the events file, in bytes. */
  size: z.int(),
});
/** The end of a chain. It is stored beside the events, so that cutting them off shows. */
export type Head = z.output<typeof headSchema>;

/** A damaged head reads as missing, and the next append then records an alert about it. */
const HEAD = new StoredRecord({ version: FORMAT, schema: headSchema, onDamage: 'forget' });

const headText = (head: Head): string => JSON.stringify({ format: FORMAT, ...head });

/** A line is `{"hash":"…",` and a body. The hash covers the previous hash and the body's exact bytes. */
const BODY_START = '{"hash":"",'.length + 64;

const link = (previous: string, body: string | Buffer): string =>
  createHash('sha256').update(previous).update(body).digest('hex');

/** Returns whether a line is the one that was written after the hash `previous`. */
export function follows(previous: string, line: Buffer): boolean {
  return line.toString('latin1', 0, BODY_START) === `{"hash":"${link(previous, line.subarray(BODY_START))}",`;
}

/** Returns undefined where the head is missing or damaged. */
export function readHead(files: TraceFiles): Head | undefined {
  return HEAD.read(files.head);
}

/** Overwrites in place, which needs no free space. The text never gets shorter. */
function writeHead(files: TraceFiles, head: Head): void {
  const file = openSync(files.head, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    writeFileSync(file, headText(head));
  } finally {
    closeSync(file);
  }
}

/**
 * Makes the file ready for the next event where it does not end at its head. Only a torn last line is dropped:
 * any other damage stays for `trace verify` to find.
 */
function recover(files: TraceFiles, file: number, head: Head, size: number): Head {
  let { seq, hash } = head;
  let end = 0;
  for (const { bytes, to } of readLines(files.events)) {
    const event = to > head.size && follows(hash, bytes) ? parseEvent(bytes) : undefined;
    if (event) ({ seq, hash } = event);
    end = to;
  }
  if (end < size && size > head.size && end >= head.size) ftruncateSync(file, end);
  else if (end < size) writeFileSync(file, '\n');
  return { ...head, seq, hash, size: fstatSync(file).size };
}

function startChain(files: TraceFiles, workspace: string, session: string): Head {
  // The first link hangs on the session's id, so that one session's events cannot pass for another's.
  const head = { workspace, session, seq: 0, hash: session, size: 0 };
  mkdirSync(files.folder, { recursive: true, mode: 0o700 });
  writeFileSync(files.head, headText(head), { mode: 0o600 });
  return head;
}

export interface Entry {
  workspace: string;
  session: string;
  time: string;
  events: TraceEvent[];
}

/** Adds all the events or none, and gives their byte offsets. All state is in the files. */
export function extendChain(files: TraceFiles, entry: Entry): { from: number; to: number } {
  const stored = readHead(files);
  let head = stored ?? startChain(files, entry.workspace, entry.session);
  const file = openSync(files.events, 'a', 0o600);
  try {
    const { size } = fstatSync(file);
    const events = [...entry.events];
    if (size !== head.size) head = recover(files, file, head, size);
    if (!stored && size > 0) {
      const message = 'The head of this trace was missing or damaged, so events may have been cut off.';
      events.push({ type: 'alert', kind: 'damaged-trace', message, calls: [] });
    }
    let { seq, hash } = head;
    let text = '';
    for (const event of events) {
      const format = seq === 0 ? FORMAT : undefined;
      const record = { seq: ++seq, time: entry.time, format, session: entry.session, ...event };
      // Escaped here, so that an export is safe on a terminal and still has the bytes that were hashed.
      const body = visible(JSON.stringify(record)).slice(1);
      hash = link(hash, body);
      text += `{"hash":"${hash}",${body}\n`;
    }
    const to = head.size + Buffer.byteLength(text);
    try {
      writeFileSync(file, text);
      const next = { ...head, seq, hash, size: to };
      if (size === stored?.size) writeHead(files, next);
      else writeFileSync(files.head, headText(next));
    } catch (error) {
      ftruncateSync(file, head.size);
      throw error;
    }
    return { from: head.size, to };
  } finally {
    closeSync(file);
  }
}

async function sync(path: string, flags: string): Promise<void> {
  const handle = await open(path, flags);
  await handle.datasync().finally(() => handle.close());
}

/** Puts the events on the disk itself; with `names`, also the folder entries that lead to them. */
export async function syncChain(files: TraceFiles, names: boolean): Promise<void> {
  await sync(files.events, 'r+');
  if (!names || process.platform === 'win32') return;
  await Promise.all([files.head, files.folder, dirname(files.folder)].map((path) => sync(path, 'r')));
}
