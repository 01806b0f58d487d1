import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { TraceRow } from '../../../server/protocol/trace-panel';
import { CallLine, NoticeLine } from '../../../server/trace-view/call-view';
import { clockTime } from '../../../server/trace-view/formats';
import { oneLine } from '../../../server/support/text';
import { askDaemon, useLoaded } from './host';
import { ROW_HEIGHT, useVirtualizer } from './virtualizer';

/** Rows are loaded in blocks of this many, with a block to spare on each side. */
const BLOCK = 40;

function Line({ row, lanes }: { row: TraceRow; lanes: Props['lanes'] }): VNode {
  if (row.kind === 'prompt') return <span class="text">{oneLine(row.text, 300)}</span>;
  // A subagent's lane is named `agent/kind`.
  const subagent = row.kind === 'call' && row.lane > 0 && lanes[row.lane]?.name.replace(/^[^/]*\//, '');
  return (
    <>
      <span class="time">{clockTime(row.time)}</span>
      {row.kind === 'call' ? (
        <CallLine call={row} remarks={row.remarks} />
      ) : (
        <NoticeLine text={row.text} alert={row.kind === 'alert'} />
      )}
      {row.kind === 'call' && row.waiting && <span class="waiting">waiting for a person</span>}
      {subagent && <span class="dim remarks">{`by ${oneLine(subagent, 20)}`}</span>}
    </>
  );
}

interface Props {
  session: string;
  changes: number;
  total: number;
  lanes: { name: string }[];
  /** These are the numbers of the rows that pass the filter, or null if there is no filter. */
  numbers: number[] | null;
  selected: number | null;
  select: (row: number) => void;
  onScrollBack: () => void;
}

export function RowList(props: Props): VNode {
  const { session, changes, total, lanes, numbers, selected, select, onScrollBack } = props;
  const element = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  const virtualizer = useVirtualizer(element, total);
  const items = virtualizer.getVirtualItems();
  const numberAt = (index: number): number => numbers?.[index] ?? index;
  const position = useMemo(
    () => (selected === null ? -1 : (numbers?.indexOf(selected) ?? selected)),
    [numbers, selected],
  );

  const first = Math.max(0, (Math.floor((items[0]?.index ?? 0) / BLOCK) - 1) * BLOCK);
  const end = Math.min(total, (Math.floor((items.at(-1)?.index ?? 0) / BLOCK) + 2) * BLOCK);
  const { data: loaded, error } = useLoaded(async () => {
    const wanted = Array.from({ length: end - first }, (_, index) => numberAt(first + index));
    return new Map((await askDaemon('trace/rows', { session, rows: wanted })).map((row) => [row.row, row]));
  }, [first, end, numbers, changes]);

  useLayoutEffect(() => {
    const list = element.current;
    if (!list || position < 0) return;
    const top = position * ROW_HEIGHT;
    const nearest = Math.max(top + ROW_HEIGHT - list.clientHeight, Math.min(top, list.scrollTop));
    // A move to a nearby row scrolls as little as possible. A move to a distant row centres it.
    list.scrollTop =
      Math.abs(nearest - list.scrollTop) > 2 * ROW_HEIGHT ? top - list.clientHeight / 2 : nearest;
    lastTop.current = list.scrollTop;
  }, [position, virtualizer.scrollRect?.height]);

  const onScroll = ({ currentTarget }: Event): void => {
    const { scrollTop, scrollHeight, clientHeight } = currentTarget as HTMLElement;
    if (scrollTop < lastTop.current && scrollTop + clientHeight < scrollHeight - 2) onScrollBack();
    lastTop.current = scrollTop;
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const page = Math.floor((element.current?.clientHeight ?? 0) / ROW_HEIGHT);
    const steps: Record<string, number> = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -page,
      PageDown: page,
      Home: -total,
      End: total,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    select(numberAt(Math.max(0, Math.min(total - 1, position + step))));
  };

  return (
    <div
      ref={element}
      class="list"
      role="listbox"
      aria-label="Calls"
      aria-activedescendant={items.some(({ index }) => index === position) ? `row-${selected}` : undefined}
      tabIndex={0}
      onScroll={onScroll}
      onKeyDown={onKeyDown}
    >
      <div role="presentation" style={{ height: `${virtualizer.getTotalSize()}px` }}>
        {items.map(({ index, start }) => {
          const number = numberAt(index);
          const row = loaded?.get(number);
          return (
            <div
              key={number}
              id={`row-${number}`}
              class={`row ${row?.kind ?? ''}`}
              style={{ top: `${start}px` }}
              role="option"
              aria-selected={index === position}
              aria-posinset={index + 1}
              aria-setsize={total}
              onClick={() => select(number)}
            >
              {row ? (
                <Line row={row} lanes={lanes} />
              ) : (
                error && <span class="text denied">{oneLine(error)}</span>
              )}
            </div>
          );
        })}
      </div>
    </div>
  );
}
