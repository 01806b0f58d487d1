import type { LineMark } from '../protocol/changes';
import { isItself } from './apply-plan';
import { textOf } from './entries';
import { findHunks, type Span, splitLines, withoutEnding } from './hunks';
import { inEffect, type Landed } from './landings';

/** Only this many of a file's latest changes are marked. */
const MOST_CHANGES = 20;

function linesOf(text: string): string[] {
  return splitLines(text.replace(/^\ufeff/, '')).map(withoutEnding);
}

/** For each line of `old`, and for its end, where that is in `now`; undefined where it is gone. */
function follow(old: string[], now: string[]): (number | undefined)[] {
  const places: (number | undefined)[] = [];
  let shift = 0;
  for (const { before, after } of findHunks(old, now)) {
    while (places.length < before.start) places.push(places.length + shift);
    while (places.length < before.end) places.push(undefined);
    shift = after.end - before.end;
  }
  while (places.length <= old.length) places.push(places.length + shift);
  return places;
}

/** Which calls wrote the lines of `text`, which is the file at `path` as an editor has it now. */
export function markLines(landings: Landed[], path: string, text: string): LineMark[] {
  const now = linesOf(text);
  const changes = inEffect(landings).flatMap((landed) =>
    landed.undoes
      ? []
      : landed.changes.filter((change) => change.path === path).map((change) => ({ landed, change })),
  );
  const taken = new Set<number>();
  const marks: LineMark[] = [];
  for (const { landed, change } of changes.slice(-MOST_CHANGES).reverse()) {
    const after = isItself(path, change.after) ? null : textOf(change.after);
    if (after === null) continue;
    const { call, session, agent } = landed;
    const mark = (span: Span): number =>
      marks.push({ ...span, call, session, agent, time: new Date(landed.time).toISOString() });
    const written = linesOf(after);
    const places = follow(written, now);
    for (const { after: span } of findHunks(linesOf(textOf(change.before) ?? ''), written)) {
      const gap = span.start === span.end ? places[span.start] : undefined;
      if (gap !== undefined) mark({ start: gap, end: gap });
      for (const line of places.slice(span.start, span.end)) {
        if (line === undefined || taken.has(line)) continue;
        taken.add(line);
        const open = marks.at(-1);
        if (open?.call === call && open.end === line && open.start < line) open.end++;
        else mark({ start: line, end: line + 1 });
      }
    }
  }
  return marks.sort((a, b) => a.start - b.start);
}
