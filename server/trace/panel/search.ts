import { setImmediate } from 'node:timers/promises';
import { OUTCOMES, type StoredEvent, type Touched } from '../../protocol/trace';
import type { RowFilter } from '../../protocol/trace-panel';
import { visible } from '../../support/text';
import { belongsToCall, kindOf } from '../../trace-view/event-kinds';
import { callOf } from '../fold';
import { isRefused } from './rows';
import { PROMPT } from './row-file';
import { actionFlag, keyOf, type SessionIndex } from './session-index';
import { hostOf, isFileAction, type Touch } from '../targets';
import { TouchTally } from './touched';
import { parseEvent, readLines } from '../trace-files';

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

const TESTS: Record<'path' | 'host' | 'text', (event: StoredEvent, text: string) => boolean> = {
  path: (event, text) =>
    touchesIn(event).some(({ action, target }) => isFileAction(action) && holdsText(target, text)),
  host: (event, text) =>
    touchesIn(event).some((touch) => holdsText([hostOf(touch), touch.connection?.address], text)),
  text: (event, text) =>
    Object.entries(event).some(([key, value]) => !UNSEARCHED.has(key) && holdsText(value, text)),
};

/** For each of the filter's texts, the keys of the calls that have it, and the negated offsets of other rows. */
async function searchEvents(path: string, filter: RowFilter): Promise<Set<number>[]> {
  const searches = (['path', 'host', 'text'] as const).flatMap((field) => {
    const text = filter[field]?.trim().toLowerCase();
    if (!text) return [];
    return {
      text,
      stored: visible(JSON.stringify(text)).slice(1, -1),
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
export async function findRows(borrow: WithSessionIndex, filter: RowFilter): Promise<number[]> {
  const matches = await searchEvents(
    borrow((index) => index.files.events),
    filter,
  );
  const { outcome, action } = filter;
  const numbers: number[] = [];
  let heading: number | null = null;
  borrow((index) =>
    index.rows.forEach((row, number) => {
      if (row.state === PROMPT) heading = number;
      const match =
        (!outcome || (outcome === 'denied' ? isRefused(row) : OUTCOMES[row.state] === outcome)) &&
        (!action || (row.flags & actionFlag(action)) !== 0) &&
        matches.every((found) => found.has(row.state < 0 ? -row.from - 1 : row.key));
      if (!match) return;
      if (heading !== null && heading !== number) numbers.push(heading);
      heading = null;
      numbers.push(number);
    }),
  );
  return numbers;
}

export async function findTouched(borrow: WithSessionIndex): Promise<{ files: Touched; hosts: Touched }> {
  const { rows, session } = borrow((index) => index.summary);
  const tally = new TouchTally(session.workspace);
  for (let first = 0; first < rows; first += ROWS_PER_TURN) {
    borrow((index) => {
      for (let number = first; number < Math.min(rows, first + ROWS_PER_TURN); number++) {
        const row = index.rows.get(number);
        if (row.state >= 0) tally.add(index.details(row));
      }
    });
    await setImmediate();
  }
  return tally.result();
}
