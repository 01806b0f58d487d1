import type { Mark, Period, TimelineData } from '../protocol/trace-panel';

/** Marks are drawn in the order of these numbers, so that the highest is on top. */
const LAYERS: Record<Mark['kind'], number> = {
  executed: 0,
  pending: 1,
  undone: 2,
  unjudged: 3,
  modified: 4,
  failed: 5,
  stopped: 6,
  'partly-denied': 7,
  waiting: 8,
  denied: 9,
};
const LAYER_COUNT = Object.keys(LAYERS).length;
/** Marks of one kind that start within one of this many slices of the period are merged. */
const SLICES = 300;

/** Merges marks that are close in time, so that a timeline stays small however many calls it has. */
export class TimelineBuilder {
  private readonly marks = new Map<number, Mark & { lane: number }>();

  /** With `shown`, it keeps only the marks of that part of the session. */
  constructor(
    private readonly whole: Period,
    private readonly shown?: Period,
  ) {}

  add(lane: number, kind: Mark['kind'], row: number, from: number, to: number): void {
    const { shown } = this;
    if (shown && (to < shown.from || from > shown.to)) return;
    const period = shown ?? this.whole;
    const slice = Math.floor(((from - period.from) / (period.to - period.from + 1)) * SLICES);
    const key = (lane * LAYER_COUNT + LAYERS[kind]) * SLICES + Math.max(0, Math.min(SLICES - 1, slice));
    const mark = this.marks.get(key);
    if (mark) mark.to = Math.max(mark.to, to);
    else this.marks.set(key, { lane, kind, row, from, to });
  }

  finish(names: string[]): TimelineData {
    const lanes = names.map((name) => ({ name, marks: [] as Mark[] }));
    for (const [, { lane, ...mark }] of [...this.marks].sort(([a], [b]) => a - b))
      lanes[lane]?.marks.push(mark);
    return { ...this.whole, lanes };
  }
}

const SECONDS = [1, 2, 5, 10, 15, 30];
const STEPS = [
  ...[1, 10, 100].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  ...SECONDS.map((seconds) => seconds * 1000),
  ...SECONDS.map((minutes) => minutes * 60_000),
  ...[1, 2, 3, 6, 12, 24].map((hours) => hours * 3_600_000),
];
const DAY_MS = 86_400_000;

/** Round moments of the local clock within a period, at most `most` of them, each with its label. */
export function ticksOf({ from, to }: Period, most: number): { time: number; label: string }[] {
  const least = (to - from + 1) / most;
  const step = STEPS.find((one) => one >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
  const zone = new Date(from).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    const local = new Date(time - zone).toISOString();
    const end = step < 100 ? 23 : step < 1000 ? 21 : step < 60_000 ? 19 : 16;
    ticks.push({ time, label: local.slice(to - from > DAY_MS ? 5 : 11, end).replace('T', ' ') });
  }
  return ticks;
}

/** The shortest period that a timeline zooms in to, in milliseconds. */
const CLOSEST_MS = 20;

/** Moves a period to lie within the whole. Gives undefined where it would cover all of that. */
export function fitWithin(whole: Period, { from, to }: Period): Period | undefined {
  const length = Math.max(CLOSEST_MS, Math.round(to - from));
  if (length >= whole.to - whole.from) return undefined;
  const start = Math.round(Math.max(whole.from, Math.min(from, whole.to - length)));
  return { from: start, to: start + length };
}

/** Scales a period by `factor`, so that the moment `around` stays where it is. */
export function zoomed(shown: Period, around: number, factor: number): Period {
  const scale = Math.max(factor, CLOSEST_MS / Math.max(1, shown.to - shown.from));
  return { from: around - (around - shown.from) * scale, to: around + (shown.to - around) * scale };
}
