import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from '@tanstack/virtual-core';
import type { RefObject } from 'preact';
import { useLayoutEffect, useReducer, useState } from 'preact/hooks';

/** This must equal the height of `.row` in the styles. */
export const ROW_HEIGHT = 24;

const estimateSize = (): number => ROW_HEIGHT;

/** Works out which of `count` rows are in sight in the scrolling element. */
export function useVirtualizer(
  element: RefObject<HTMLElement | null>,
  count: number,
): Virtualizer<HTMLElement, Element> {
  const [, redraw] = useReducer<number, void>((turn) => turn + 1, 0);
  const options = {
    count,
    overscan: 10,
    getScrollElement: () => element.current,
    estimateSize,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => redraw(),
  };
  const [virtualizer] = useState(() => new Virtualizer<HTMLElement, Element>(options));
  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), []);
  useLayoutEffect(() => virtualizer._willUpdate());
  return virtualizer;
}
