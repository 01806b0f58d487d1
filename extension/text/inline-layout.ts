import type { ReviewedHunk } from './hunk-decisions';
import { editorLines } from './hunks';

export interface InlineLine {
  text: string;
  kind: 'unchanged' | 'removed' | 'added';
  /** This is its line in the old text if it is removed, and otherwise in the new text. It counts from 0. */
  source: number;
}

export interface InlineLayout {
  lines: InlineLine[];
  /** Each hunk comes with the line at which it starts in this layout. */
  hunks: { hunk: ReviewedHunk; line: number }[];
}

/** Lays a proposal out as one text, in which each hunk's old lines stand above its new ones. */
export function layOutInline(text: string, hunks: ReviewedHunk[]): InlineLayout {
  const newLines = editorLines(text);
  const layout: InlineLayout = { lines: [], hunks: [] };
  let next = 0;
  function copyUpTo(end: number, kind: InlineLine['kind']): void {
    for (; next < end; next++) layout.lines.push({ text: newLines[next] ?? '', kind, source: next });
  }
  for (const hunk of hunks) {
    copyUpTo(hunk.newStart, 'unchanged');
    layout.hunks.push({ hunk, line: layout.lines.length });
    if (hunk.state === 'rejected') continue;
    for (const [index, line] of hunk.removed.entries())
      layout.lines.push({ text: line, kind: 'removed', source: hunk.oldStart + index });
    copyUpTo(hunk.newStart + hunk.added.length, 'added');
  }
  copyUpTo(newLines.length, 'unchanged');
  return layout;
}
