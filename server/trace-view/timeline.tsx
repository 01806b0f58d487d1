import type { VNode } from 'preact';
import { oneLine } from '../support/text';
import type { Mark, TimelineData } from '../protocol/trace-panel';
import { clockTime, duration } from './wording';

const LEGEND: Mark['kind'][] = ['executed', 'modified', 'denied', 'failed', 'waiting'];
const nameOf = (kind: Mark['kind']): string => (kind === 'waiting' ? 'waiting for a person' : kind);

interface Props {
  timeline: TimelineData;
  selected?: { lane: number; from: number; to: number };
  /** Wraps a mark in whatever leads to its row. */
  link: (row: number, mark: VNode) => VNode;
}

/** A lane for the agent and one for each subagent. Height tells marks apart as well as colour. */
export function Timeline({ timeline, selected, link }: Props): VNode {
  const length = Math.max(1, timeline.to - timeline.from);
  const place = ({ from, to }: { from: number; to: number }): { x: string; width: string } => ({
    x: `${(((from - timeline.from) / length) * 99.4).toFixed(2)}%`,
    width: `${Math.max(0.5, ((to - from) / length) * 99.4).toFixed(2)}%`,
  });
  const draw = (mark: Mark): VNode => {
    const height = { denied: 18, failed: 14, waiting: 16 }[mark.kind as string] ?? 8;
    return (
      <rect class={`mark ${mark.kind}`} {...place(mark)} y={(20 - height) / 2} height={height} rx={1}>
        <title>{`${clockTime(mark.from)} ${nameOf(mark.kind)}, ${duration(mark.to - mark.from)}`}</title>
      </rect>
    );
  };
  return (
    <section class="timeline" aria-label="Timeline">
      <div class="lanes">
        {timeline.lanes.map(({ name, marks }, lane) => (
          <div class="lane">
            <span title={oneLine(name)}>{oneLine(name)}</span>
            <svg height={20} role="group" aria-label={`Calls of ${oneLine(name)}`}>
              {marks.map((mark) => link(mark.row, draw(mark)))}
              {selected?.lane === lane && <rect class="cursor" {...place(selected)} y={0} height={20} />}
            </svg>
          </div>
        ))}
      </div>
      <div class="axis">
        <span>{clockTime(timeline.from)}</span>
        <span class="legend">
          {LEGEND.map((kind) => (
            <span class={`key ${kind}`}>{nameOf(kind)}</span>
          ))}
        </span>
        <span>{`${clockTime(timeline.to)} (${duration(timeline.to - timeline.from)})`}</span>
      </div>
    </section>
  );
}
