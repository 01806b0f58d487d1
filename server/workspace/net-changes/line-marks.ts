import type { LineMark } from '../../protocol/changes';
import { pointsAtPath } from '../files/on-disk';
import type { Entry } from '../files/change-set';
import { textOf } from '../files/entries';
import { findHunks, followLines, type Span, splitLines, withoutEnding } from '../files/hunks';
import { inEffect, type Landed } from '../history/landings';
import { intactCopy } from '../history/sealed-contents';

/** Only this many of a file's latest changes are marked. */
const MOST_CHANGES = 20;

function linesOf(text: string): string[] {
  return splitLines(text.replace(/^\ufeff/, '')).map(withoutEnding);
}

/** Returns null if the entry is not text, or if Airlock has no intact copy of it. */
function storedText(path: string, entry: Entry | null): string | null {
  return pointsAtPath(path, entry) ? null : textOf(intactCopy(entry));
}

/** Finds which calls wrote the lines of `text`, which is the file at `path` as an editor has it now. */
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
    const after = storedText(path, change.after);
    const before = change.before?.type === 'file' ? storedText(path, change.before) : '';
    // Without the old text, every line would look like the agent's.
    if (after === null || before === null) continue;
    const { call, session, agent } = landed;
    const mark = (span: Span): number =>
      marks.push({ ...span, call, session, agent, time: new Date(landed.time).toISOString() });
    const written = linesOf(after);
    const places = followLines(written, now);
    for (const { after: span } of findHunks(linesOf(before), written)) {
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
