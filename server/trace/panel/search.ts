import { setImmediate } from 'node:timers/promises';
import type { StoredEvent, Touched } from '../../protocol/trace';
import type { FoundRows, RowFilter, SessionDigest } from '../../protocol/trace-panel';
import { visible } from '../../support/text';
import { belongsToCall, kindOf } from '../../trace-view/event-kinds';
import { callOf } from '../fold';
import { DigestBuilder } from './digest';
import { isWaiting } from './rows';
import { PROMPT, resultOfRow, type Row } from './row-file';
import { actionFlag, keyOf, type SessionIndex } from './session-index';
import { hostOf, portOf, type Touch } from '../../protocol/words/targets';
import { TouchTally } from './touched';
import { parseEvent, readLines } from '../trace-files';
import { isFileAction } from '../../protocol/decision';

/** Lends the index of one session. Long searches use it in turns, so that calls go on meanwhile. */
export type WithSessionIndex = <T>(use: (index: SessionIndex) => T) => T;

const LINES_PER_TURN = 500;
const ROWS_PER_TURN = 50;
/** Fields that every event has, or that nobody reads. */
const UNSEARCHED = new Set(['hash', 'time', 'session', 'type', 'policy', 'bound']);

function holdsText(value: unknown, text: string): boolean {
  if (typeof value === 'string') return value.toLowerCase().includes(text);
  return (
    typeof value === 'object' && value !== null && Object.values(value).some((each) => holdsText(each, text))
  );
}

function touchesIn(event: StoredEvent): Omit<Touch, 'outcome'>[] {
  return kindOf(event).touches?.(event) ?? [];
}

/** A host and the address that was dialled, each with its port, which a URL may leave unsaid. */
function placesOf(touch: Omit<Touch, 'outcome'>): string[] {
  const port = portOf(touch);
  return [hostOf(touch), touch.connection?.address].flatMap((name) => (name ? `${name}:${port ?? ''}` : []));
}

const TESTS: Record<'path' | 'host' | 'text', (event: StoredEvent, text: string) => boolean> = {
  path: (event, text) =>
    touchesIn(event).some(({ action, target }) => isFileAction(action) && holdsText(target, text)),
  host: (event, text) => touchesIn(event).some((touch) => holdsText(placesOf(touch), text)),
  text: (event, text) =>
    Object.entries(event).some(([key, value]) => !UNSEARCHED.has(key) && holdsText(value, text)) ||
    TESTS.host(event, text) ||
    touchesIn(event).some(({ connection }) => connection?.status === Number(text)),
};

/** For each of the filter's texts, the keys of the calls that have it, and the negated offsets of other rows. */
async function searchEvents(path: string, filter: RowFilter): Promise<Set<number>[]> {
  const searches = (['path', 'host', 'text'] as const).flatMap((field) => {
    const text = filter[field]?.trim().toLowerCase();
    if (!text) return [];
    return {
      text,
      // A port may be stored apart from its host, or not at all.
      stored: visible(JSON.stringify(text.replace(/:\d*$|^(80|443)$/, ''))).slice(1, -1),
      test: TESTS[field],
      found: new Set<number>(),
    };
  });
  let seen = 0;
  for (const { bytes, from } of searches.length > 0 ? readLines(path) : []) {
    const line = bytes.toString().toLowerCase();
    for (const { text, stored, test, found } of searches) {
      const event = line.includes(stored) ? parseEvent(bytes) : undefined;
      if (!event || !test(event, text)) continue;
      const call = belongsToCall(event) ? callOf(event) : null;
      found.add(call === null ? -from - 1 : keyOf('call', call));
    }
    if (++seen % LINES_PER_TURN === 0) await setImmediate();
  }
  return searches.map(({ found }) => found);
}

/** Returns the numbers of the rows that match, each call under its prompt. */
export async function findRows(borrow: WithSessionIndex, filter: RowFilter): Promise<FoundRows> {
  const matches = await searchEvents(
    borrow((index) => index.files.events),
    filter,
  );
  const { result, action, period } = filter;
  const numbers: number[] = [];
  let first: number | null = null;
  let heading: number | null = null;
  borrow((index) =>
    index.rows.forEach((row, number) => {
      if (row.state === PROMPT) heading = number;
      const match =
        (!result || resultOfRow(row) === result) &&
        (!period || (row.started <= period.to && (row.ended >= period.from || isWaiting(row)))) &&
        (!action || (row.flags & actionFlag(action)) !== 0) &&
        matches.every((found) => found.has(row.state < 0 ? -row.from - 1 : row.key));
      if (!match) return;
      first ??= number;
      if (heading !== null && heading !== number) numbers.push(heading);
      heading = null;
      numbers.push(number);
    }),
  );
  return { rows: numbers, first };
}

/** Visits some of the rows, a few in each turn. */
async function visitRows(
  borrow: WithSessionIndex,
  isWanted: (row: Row) => boolean,
  visit: (index: SessionIndex, row: Row) => void,
): Promise<void> {
  const numbers: number[] = [];
  borrow((index) => index.rows.forEach((row, number) => isWanted(row) && numbers.push(number)));
  for (let first = 0; first < numbers.length; first += ROWS_PER_TURN) {
    borrow((index) => {
      for (const number of numbers.slice(first, first + ROWS_PER_TURN)) visit(index, index.rows.get(number));
    });
    await setImmediate();
  }
}

export async function findTouched(borrow: WithSessionIndex): Promise<{ files: Touched; hosts: Touched }> {
  const tally = new TouchTally(borrow((index) => index.summary.session.workspace));
  await visitRows(
    borrow,
    ({ state }) => state >= 0,
    (index, row) => tally.add(index.details(row)),
  );
  return tally.result();
}

export async function findDigest(borrow: WithSessionIndex): Promise<SessionDigest> {
  const digest = new DigestBuilder(borrow((index) => index.summary.session.workspace));
  // Most calls are reads that went well, and those add nothing.
  const isPlainRead = (row: Row): boolean =>
    row.flags === actionFlag('read') && resultOfRow(row) === 'executed';
  await visitRows(
    borrow,
    (row) => row.state === PROMPT || (row.state >= 0 && !isPlainRead(row)),
    (index, row) =>
      row.state === PROMPT ? digest.addEvent(index.firstEvent(row)) : digest.addCall(index.details(row)),
  );
  return digest.finish();
}
