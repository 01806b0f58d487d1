// The rows of a session's index are stored as fixed-size records of numbers, so that any row can be read or changed
// without reading the rest. A row holds no text, only the offsets of its events in the trace.
import { closeSync, constants, fstatSync, ftruncateSync, openSync, readSync, writeSync } from 'node:fs';
import { OUTCOMES, type Result } from '../../protocol/trace';
import { Refusal } from '../../support/errors';
import { resultOf } from '../../trace-view/account';

/** One line of a session's list: a call, a prompt or a notice. It holds numbers only, so rows have one size. */
export interface Row {
  /** A hash of the id of a call or a prompt. */
  key: number;
  /** Its events are between these byte offsets, among others. */
  from: number;
  to: number;
  started: number;
  ended: number;
  /** When its last review began, or 0. */
  asked: number;
  /** When that review was answered, or 0. */
  answered: number;
  /** `PROMPT`, `NOTICE`, or for a call an index into `OUTCOMES`. */
  state: number;
  /** A bit for each of `ACTIONS` among the call and its accesses, and those of `COURSE`. */
  flags: number;
  lane: number;
}

export const PROMPT = -1;
export const NOTICE = -2;

/** The bits of `flags` that say how a call went. */
export const COURSE = {
  unjudged: 1 << 16,
  ran: 1 << 17,
  badStatus: 1 << 18,
  refusedAccess: 1 << 19,
  withheld: 1 << 20,
  stopped: 1 << 21,
  abandoned: 1 << 22,
  undone: 1 << 23,
};

/** Gives undefined for a row that is no call. */
export function resultOfRow({ state, flags }: Row): Result | undefined {
  const outcome = OUTCOMES[state];
  return (
    outcome &&
    resultOf({
      outcome,
      isUnjudged: (flags & COURSE.unjudged) !== 0,
      hasRun: (flags & COURSE.ran) !== 0,
      hasBadStatus: (flags & COURSE.badStatus) !== 0,
      hasRefusal: (flags & (COURSE.refusedAccess | COURSE.withheld)) !== 0,
      wasStopped: (flags & COURSE.stopped) !== 0,
      wasAbandoned: (flags & COURSE.abandoned) !== 0,
      isUndone: (flags & COURSE.undone) !== 0,
    })
  );
}

const FIELDS = 10;
const ROW_BYTES = FIELDS * Float64Array.BYTES_PER_ELEMENT;
const CHUNK_ROWS = 1024;

function decode(numbers: Float64Array, index: number): Row {
  const at = index * FIELDS;
  return {
    key: numbers[at] ?? 0,
    from: numbers[at + 1] ?? 0,
    to: numbers[at + 2] ?? 0,
    started: numbers[at + 3] ?? 0,
    ended: numbers[at + 4] ?? 0,
    asked: numbers[at + 5] ?? 0,
    answered: numbers[at + 6] ?? 0,
    state: numbers[at + 7] ?? 0,
    flags: numbers[at + 8] ?? 0,
    lane: numbers[at + 9] ?? 0,
  };
}

/** Rows by their number, read from the file as they are needed. */
export class RowFile {
  private readonly file: number;
  length: number;

  constructor(path: string) {
    this.file = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
    this.length = Math.floor(fstatSync(this.file).size / ROW_BYTES);
  }

  private read(first: number, amount: number, into = new Float64Array(amount * FIELDS)): Float64Array {
    readSync(this.file, into, 0, amount * ROW_BYTES, first * ROW_BYTES);
    return into;
  }

  get(number: number): Row {
    if (number < 0 || number >= this.length) throw new Refusal(`this trace has no row ${number}`);
    return decode(this.read(number, 1), 0);
  }

  set(number: number, row: Row): void {
    const { key, from, to, started, ended, asked, answered, state, flags, lane } = row;
    const numbers = Float64Array.of(key, from, to, started, ended, asked, answered, state, flags, lane);
    if (writeSync(this.file, numbers, 0, ROW_BYTES, number * ROW_BYTES) < ROW_BYTES) {
      throw new Refusal('the disk is full');
    }
    this.length = Math.max(this.length, number + 1);
  }

  forEach(visit: (row: Row, number: number) => void): void {
    const numbers = new Float64Array(CHUNK_ROWS * FIELDS);
    for (let first = 0; first < this.length; first += CHUNK_ROWS) {
      const amount = Math.min(CHUNK_ROWS, this.length - first);
      this.read(first, amount, numbers);
      for (let index = 0; index < amount; index++) visit(decode(numbers, index), first + index);
    }
  }

  /**
   * Yields the rows from the newest back. It reads in growing steps, since what is sought is nearly always recent.
   */
  *backwards(): Generator<[row: Row, number: number]> {
    for (let end = this.length, step = 2; end > 0; step = Math.min(step * 8, CHUNK_ROWS)) {
      const first = Math.max(0, end - step);
      const numbers = this.read(first, end - first);
      while (end-- > first) yield [decode(numbers, end - first), end];
      end = first;
    }
  }

  find(key: number): [row: Row, number: number] | undefined {
    for (const found of this.backwards()) if (found[0].key === key) return found;
    return undefined;
  }

  clear(): void {
    ftruncateSync(this.file, 0);
    this.length = 0;
  }

  close(): void {
    closeSync(this.file);
  }
}
