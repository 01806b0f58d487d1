import type { Mark, TimelineData } from '../protocol/trace-panel';

/** Marks are drawn in this order, so that the last is on top. */
const LAYERS = ['executed', 'pending', 'modified', 'failed', 'waiting', 'denied'] as const;
/** Marks of one kind that start within one of this many slices of the session are merged. */
const SLICES = 300;

/** Merges marks that are close in time, so that a timeline stays small however many calls it has. */
export class TimelineBuilder {
  private readonly marks = new Map<number, Mark & { lane: number }>();

  constructor(
    private readonly from: number,
    private readonly to: number,
  ) {}

  add(lane: number, kind: Mark['kind'], row: number, from: number, to: number): void {
    const slice = Math.floor(((from - this.from) / (this.to - this.from + 1)) * SLICES);
    const key = (lane * LAYERS.length + LAYERS.indexOf(kind)) * SLICES + slice;
    const mark = this.marks.get(key);
    if (mark) mark.to = Math.max(mark.to, to);
    else this.marks.set(key, { lane, kind, row, from, to });
  }

  finish(names: string[]): TimelineData {
    const lanes = names.map((name) => ({ name, marks: [] as Mark[] }));
    for (const [, { lane, ...mark }] of [...this.marks].sort(([a], [b]) => a - b))
      lanes[lane]?.marks.push(mark);
    return { from: this.from, to: this.to, lanes };
  }
}
