import type { ComponentChildren, VNode } from 'preact';
import type { Mark, Period, TimelineData } from '../protocol/trace-panel';
import { oneLine } from '../support/text';
import { resultWords } from './account';
import { ticksOf } from './timeline-data';
import { clockTime, duration } from './formats';

const HEIGHTS: Partial<Record<Mark['kind'], number>> = {
  denied: 16,
  stopped: 12,
  'partly-denied': 14,
  failed: 12,
  waiting: 14,
};
/** In percent of a lane, so that a call which took no time can be seen and clicked. */
const THINNEST = 0.5;

const nameOf = (kind: Mark['kind']): string =>
  kind === 'waiting' ? 'waiting for a person' : resultWords(kind);

interface Props {
  timeline: TimelineData;
  /** The part that is drawn, if that is not the whole. */
  shown?: Period;
  /** The part that filters the list. */
  range?: Period;
  selected?: Period & { lane: number };
  ticks?: number;
  /** Wraps a mark in whatever leads to its row. */
  link: (row: number, mark: VNode) => VNode;
  /** These go in the corner, before the ticks. */
  children?: ComponentChildren;
}

/** A lane for the agent and one for each subagent. Height tells marks apart as well as colour. */
export function Timeline(props: Props): VNode {
  const { timeline, shown = timeline, range, selected, link } = props;
  const percent = (time: number): number =>
    Math.max(0, Math.min(100, ((time - shown.from) / Math.max(1, shown.to - shown.from)) * 100));
  const isShown = ({ from, to }: Period): boolean => to >= shown.from && from <= shown.to;
  const place = ({ from, to }: Period): { x: string; width: string } => ({
    x: `${Math.min(100 - THINNEST, percent(from)).toFixed(2)}%`,
    width: `${Math.max(THINNEST, percent(to) - percent(from)).toFixed(2)}%`,
  });
  const draw = (mark: Mark): VNode => {
    const height = HEIGHTS[mark.kind] ?? 8;
    return (
      <rect class={`mark ${mark.kind}`} {...place(mark)} y={(18 - height) / 2} height={height} rx={1}>
        <title>{`${clockTime(mark.from)} ${nameOf(mark.kind)}, ${duration(mark.to - mark.from)}`}</title>
      </rect>
    );
  };
  const most = props.ticks ?? 8;
  const ticks = ticksOf(shown, most).map(({ time, label }) => {
    const at = percent(time);
    // A label at either end would stick out of the timeline.
    return { label: Math.min(at, 100 - at) < 40 / most ? '' : label, x: `${at.toFixed(2)}%` };
  });
  return (
    <section class="timeline" aria-label="Timeline">
      <div class="axis">
        <span>
          {props.children}
          <span class="length">{duration(shown.to - shown.from)}</span>
        </span>
        <svg height={18} aria-hidden="true">
          {ticks.map(({ x, label }) => (
            <text class="tick" x={x} y={13} text-anchor="middle">
              {label}
            </text>
          ))}
        </svg>
      </div>
      <div class="lanes">
        {timeline.lanes.map(({ name, marks }, lane) => (
          <div class="lane">
            <span title={oneLine(name)}>{oneLine(name)}</span>
            <svg height={18} role="group" aria-label={`Calls of ${oneLine(name)}`}>
              {ticks.map(({ x }) => (
                <line class="grid" x1={x} x2={x} y1={0} y2={18} />
              ))}
              {range && isShown(range) && <rect class="range" {...place(range)} y={0} height={18} />}
              {selected?.lane === lane && isShown(selected) && (
                <rect class="cursor" {...place(selected)} y={2} height={14} />
              )}
              {marks.filter(isShown).map((mark) => link(mark.row, draw(mark)))}
            </svg>
          </div>
        ))}
      </div>
    </section>
  );
}
