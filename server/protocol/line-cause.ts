import type { Cause, LineMark } from './changes';

/** A line's mark and its cause. `landedBy` is set where the call wrote in a draft, and names the review that landed it. */
export type LineCause = Omit<LineMark, 'start' | 'end'> & {
  landedBy?: string;
  cause: Omit<Cause, 'drafters'> | null;
};

/** Spaces are left out, since a formatter may have changed them. */
export const keyOfLine = (text: string): string => text.replace(/\s+/g, '');

/** A draft lands under one call. This gives the call that wrote a line with this text in it, where its diff shows that. */
export function causeOfLine({ start, end, ...mark }: LineMark, found: Cause | null, text: string): LineCause {
  if (!found) return { ...mark, cause: null };
  const { drafters = [], ...cause } = found;
  const key = keyOfLine(text);
  const unknown = drafters.filter(({ lines }) => lines === null);
  const drafter =
    drafters.findLast(({ lines }) => lines?.includes(key)) ?? (unknown.length === 1 ? unknown[0] : undefined);
  if (!drafter) return { ...mark, cause };
  const { call, session, agent, time, lines, ...own } = drafter;
  return { ...mark, call, session, agent, time, landedBy: mark.call, cause: { ...cause, ...own } };
}
