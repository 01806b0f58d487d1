import { cloneElement, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Period, TimelineData } from '../../../server/protocol/trace-panel';
import { Timeline } from '../../../server/trace-view/timeline';
import { fitWithin, zoomed } from '../../../server/trace-view/timeline-data';

/** A pointer that moves less than this many pixels has clicked, and not dragged. */
const DRAG_PIXELS = 4;
const PIXELS_PER_TICK = 100;

interface Props {
  timeline: TimelineData;
  zoom: Period | undefined;
  range: Period | undefined;
  selected: (Period & { lane: number }) | undefined;
  setZoom: (zoom: Period | undefined) => void;
  setRange: (range: Period | undefined) => void;
  reveal: (row: number) => void;
}

/** Dragging chooses a range, which filters the list. The wheel zooms with Ctrl, and moves sideways with Shift. */
export function ZoomableTimeline({
  timeline,
  zoom,
  range,
  selected,
  setZoom,
  setRange,
  reveal,
}: Props): VNode {
  const element = useRef<HTMLDivElement>(null);
  const pressedAt = useRef<number | null>(null);
  const [dragged, setDragged] = useState<Period>();
  const [width, setWidth] = useState(0);
  const shown = zoom ?? timeline;
  const length = shown.to - shown.from;

  const track = (): DOMRect =>
    element.current?.querySelector('.axis svg')?.getBoundingClientRect() ?? new DOMRect();
  const timeAt = (x: number): number => {
    const { left, width: pixels } = track();
    return Math.round(shown.from + Math.max(0, Math.min(1, (x - left) / pixels)) * length);
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(track().width));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);

  const show = (period: Period): void => setZoom(fitWithin(timeline, period));
  const move = (by: number): void => show({ from: shown.from + by, to: shown.to + by });
  // The selection can leave the part that is shown, as by the arrow keys, and the timeline then goes along.
  useLayoutEffect(() => {
    if (zoom && selected && (selected.to < zoom.from || selected.from > zoom.to))
      move(selected.from - (zoom.from + length / 2));
  }, [selected?.from]);

  const zoomIn = (): void => {
    if (range && range.to - range.from < length * 0.9) return show(range);
    const isInSight = selected && selected.from >= shown.from && selected.from <= shown.to;
    show(zoomed(shown, isInSight ? selected.from : shown.from + length / 2, 0.5));
  };
  const onWheel = (event: WheelEvent): void => {
    const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    if (event.ctrlKey || event.metaKey) show(zoomed(shown, timeAt(event.clientX), 2 ** (event.deltaY / 200)));
    else if (sideways && zoom) move((sideways / track().width) * length);
    else return;
    event.preventDefault();
  };
  const draggedTo = ({ clientX }: PointerEvent): Period | undefined => {
    const start = pressedAt.current;
    if (start === null || Math.abs(clientX - start) < DRAG_PIXELS) return undefined;
    return { from: timeAt(Math.min(start, clientX)), to: timeAt(Math.max(start, clientX)) };
  };
  const onPointerDown = ({ button, clientX, target }: PointerEvent): void => {
    pressedAt.current = button === 0 && (target as Element).closest('svg') ? clientX : null;
  };
  const onPointerMove = (event: PointerEvent): void => {
    if (event.buttons === 0) pressedAt.current = null;
    const period = draggedTo(event);
    // Capturing at the press would take a plain click away from its mark.
    if (period) element.current?.setPointerCapture(event.pointerId);
    setDragged(period);
  };
  const onPointerUp = (event: PointerEvent): void => {
    const period = draggedTo(event);
    const isOnNothing = pressedAt.current !== null && !(event.target as Element).closest('.mark');
    if (period || (range && isOnNothing)) setRange(period);
    pressedAt.current = null;
    setDragged(undefined);
  };

  const button = (label: string, sign: string, onClick: () => void, disabled = false): VNode => (
    <button aria-label={label} title={label} disabled={disabled} onClick={onClick}>
      {sign}
    </button>
  );
  return (
    <div
      ref={element}
      class="zoomable"
      onWheel={onWheel}
      onPointerDown={onPointerDown}
      onPointerMove={onPointerMove}
      onPointerUp={onPointerUp}
    >
      <Timeline
        timeline={timeline}
        shown={shown}
        range={dragged ?? range}
        selected={selected}
        ticks={Math.max(2, Math.floor(width / PIXELS_PER_TICK))}
        link={(row, mark) => cloneElement(mark, { onClick: () => reveal(row) })}
      >
        {button('Zoom in', '+', zoomIn)}
        {button('Zoom out', '−', () => show(zoomed(shown, shown.from + length / 2, 2)), !zoom)}
        {button('Show the whole session', '↔', () => setZoom(undefined), !zoom)}
      </Timeline>
    </div>
  );
}
