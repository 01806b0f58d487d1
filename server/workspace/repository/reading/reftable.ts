// Reads the other form in which git stores refs and reflogs, as git's technical/reftable describes it: a stack of
// tables, in which a later record replaces an earlier one with the same key.

import { basename, join } from 'node:path';
import { inflateSync } from 'node:zlib';
import type { ChangeSetSide } from './change-set-side';

export interface LogEntry {
  from: string;
  to: string;
  /** The time is in milliseconds. */
  time: number;
  message: string;
}

export interface Stack {
  /** Each value is an id, or `ref: NAME` for a symbolic ref. */
  values: Map<string, string>;
  /** Each reflog has its oldest entry first. */
  logs: Map<string, LogEntry[]>;
}

class Cursor {
  constructor(
    private readonly bytes: Buffer,
    public at: number,
  ) {}

  take(length: number): Buffer {
    if (this.at + length > this.bytes.length) throw new RangeError('the record is cut short');
    return this.bytes.subarray(this.at, (this.at += length));
  }

  number(): number {
    let value = this.bytes.readUInt8(this.at) & 0x7f;
    while (this.bytes.readUInt8(this.at++) & 0x80)
      value = (value + 1) * 128 + (this.bytes.readUInt8(this.at) & 0x7f);
    return value;
  }

  text(): string {
    return this.take(this.number()).toString();
  }
}

/** Calls `read` with the cursor at each record's value. A key shares its start with the one before it. */
function eachRecord(
  block: Buffer,
  start: number,
  read: (key: Buffer, type: number, cursor: Cursor) => void,
): void {
  const end = block.length - 2 - 3 * block.readUInt16BE(block.length - 2);
  let key = Buffer.alloc(0);
  for (const cursor = new Cursor(block, start); cursor.at < end;) {
    const [shared, rest] = [cursor.number(), cursor.number()];
    key = Buffer.concat([key.subarray(0, shared), cursor.take(rest >> 3)]);
    read(key, rest & 7, cursor);
  }
}

/** A key of `entries` is a ref's name, a NUL, and a number that is lower for later entries. */
function readTable(table: Buffer, values: Stack['values'], entries: Map<string, LogEntry>): void {
  if (table.toString('latin1', 0, 4) !== 'REFT') throw new RangeError('it is no table');
  const header = table[4] === 1 ? 24 : 28;
  const hashSize = header === 28 && table.toString('latin1', 24, 28) === 's256' ? 32 : 20;
  const footer = table.length - header - 44;
  const kindAt = (at: number): string => (at < footer ? table.toString('latin1', at, at + 1) : '');
  // The first block's length counts the file's header too.
  const endOf = (at: number): number => (at === header ? 0 : at) + table.readUIntBE(at + 1, 3);

  for (let at = header; kindAt(at) === 'r';) {
    eachRecord(table.subarray(0, endOf(at)), at + 4, (key, type, cursor) => {
      cursor.number();
      if (type === 0) values.delete(key.toString());
      else if (type === 3) values.set(key.toString(), `ref: ${cursor.text()}`);
      else values.set(key.toString(), cursor.take(hashSize * type).toString('hex', 0, hashSize));
    });
    at = Math.max(endOf(at), at + 4);
    while (kindAt(at) === '\0') at++;
  }

  for (let at = Number(table.readBigUInt64BE(footer + header + 24)) || header; kindAt(at) === 'g';) {
    const { buffer, engine } = inflateSync(table.subarray(at + 4), {
      info: true,
      maxOutputLength: 2 ** 24,
    }) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    eachRecord(buffer, 0, (key, type, cursor) => {
      const name = `${key.toString('utf8', 0, key.length - 8)}${key.toString('hex', key.length - 8)}`;
      if (type === 0) return void entries.delete(name);
      const [from, to] = [cursor.take(hashSize).toString('hex'), cursor.take(hashSize).toString('hex')];
      const [, , seconds] = [cursor.text(), cursor.text(), cursor.number(), cursor.take(2)] as const;
      entries.set(name, { from, to, time: seconds * 1000, message: cursor.text().trimEnd() });
    });
    at += 4 + engine.bytesWritten;
  }
}

/**
 * Returns undefined if the refs of `folder` are plain files. As in git, one damaged table makes the whole stack
 * empty.
 */
export function readStack(side: ChangeSetSide, folder: string): Stack | undefined {
  const list = side.text(join(folder, 'reftable', 'tables.list'));
  if (list === undefined) return undefined;
  const stack: Stack = { values: new Map(), logs: new Map() };
  const entries = new Map<string, LogEntry>();
  try {
    for (const name of list.split('\n').filter(Boolean))
      readTable(
        side.bytes(join(folder, 'reftable', basename(name))) ?? Buffer.alloc(0),
        stack.values,
        entries,
      );
  } catch {
    return { values: new Map(), logs: new Map() };
  }
  for (const [key, entry] of [...entries].sort(([a], [b]) => (a < b ? 1 : -1))) {
    const [ref = ''] = key.split('\0');
    // An entry of nothing but zeros only says that the reflog exists.
    if (!/[^0]/.test(entry.from + entry.to)) continue;
    if (stack.logs.has(ref)) stack.logs.get(ref)?.push(entry);
    else stack.logs.set(ref, [entry]);
  }
  return stack;
}
