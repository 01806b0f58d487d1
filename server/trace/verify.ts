import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { StoredEvent } from '../protocol/trace';
import { follows, readHead } from './chain';
import type { FoundTrace } from './find';
import { folderNameFor, parseEvent, readEvents, readLines } from './trace-files';

export interface Break {
  kind: 'changed' | 'removed' | 'reordered' | 'cut-off' | 'head';
  /** The line of the events file, from 1. Up to the first break, line N holds event N. */
  line: number;
  message: string;
}

export interface Verification {
  session: string;
  file: string;
  ok: boolean;
  /** How many events are whole, from the first. */
  events: number;
  /** The hash of the last whole event. A person who stores it elsewhere can detect a later rewrite. */
  hash: string | null;
  problem: Break | null;
}

const span = (first: number, last: number): string =>
  first === last ? `event ${first} was` : `events ${first} to ${last} were`;

/** Why a line does not follow the one before it. */
function explain(path: string, line: number, bytes: Buffer, next: number): Break {
  const seq = parseEvent(bytes)?.seq ?? line;
  if (seq === line) {
    return { kind: 'changed', line, message: `event ${line} was changed` };
  }
  if (seq < line || appearsLater(path, next, line)) {
    return { kind: 'reordered', line, message: `event ${seq} stands where event ${line} should` };
  }
  return { kind: 'removed', line, message: `${span(line, seq - 1)} removed` };
}

function appearsLater(path: string, from: number, seq: number): boolean {
  for (const event of readEvents(path, from)) if (event.seq === seq) return true;
  return false;
}

/** Walks a trace's chain up to its first break. Events past the head are those being written just now. */
function walkChain(trace: FoundTrace): Verification {
  const head = readHead(trace);
  const session = head?.session ?? trace.identity.session;
  let events = 0;
  let hash: string | null = null;
  const verdict = (problem: Break | null): Verification => {
    return { session, file: trace.events, ok: !problem, events, hash, problem };
  };
  const broken = (kind: Break['kind'], message: string): Verification =>
    verdict({ kind, line: events + 1, message });

  if (folderNameFor(session) !== basename(trace.folder))
    return broken('head', 'this is the trace of another session');
  for (const { bytes, to } of readLines(trace.events)) {
    const event: StoredEvent | undefined = follows(hash ?? session, bytes) ? parseEvent(bytes) : undefined;
    if (!event) return verdict(explain(trace.events, events + 1, bytes, to));
    if (event.seq === head?.seq && event.hash !== head.hash) {
      return broken('changed', `event ${event.seq} or an earlier one was changed, and the hashes made anew`);
    }
    if (event.type === 'alert' && event.kind === 'damaged-trace') {
      return broken('head', 'the head was lost before this event, so events may have been cut off');
    }
    events++;
    hash = event.hash;
  }
  // A crash or a full disk can come before a trace's first byte, and then nothing was done under it.
  if (!head && !existsSync(trace.events)) return verdict(null);
  if (!head) return broken('head', 'the head is missing or damaged, so events may have been cut off');
  if (head.seq > events) return broken('cut-off', `${span(events + 1, head.seq)} cut off`);
  return verdict(null);
}

export function verifyTrace(trace: FoundTrace): Verification {
  const verdict = walkChain(trace);
  // The daemon overwrites the head in place, so one reading may catch it half written.
  return verdict.ok ? verdict : walkChain(trace);
}
