import * as vscode from 'vscode';
import { count, oneLine, visible } from '../../server/support/text';
import { markdown } from '../editor/commands';
import { codeBlock } from '../text/escape';
import { DRAWN_CHARACTERS, extraLines, extraLinesFit, type PlacedHunk } from '../text/hunk-placement';
import { wordEdits } from '../text/word-edits';
import type { ReviewedDocument } from './lenses';

const color = (id: string): vscode.ThemeColor => new vscode.ThemeColor(id);

/** Only high-contrast themes have the border colours, and they have none of the backgrounds. */
const outlined = (side: 'inserted' | 'removed'): vscode.DecorationRenderOptions => ({
  outlineColor: color(`diffEditor.${side}TextBorder`),
  outlineStyle: 'dashed',
  outlineWidth: '1px',
});
const inRuler = (id: string): vscode.DecorationRenderOptions => ({
  isWholeLine: true,
  overviewRulerColor: color(`editorOverviewRuler.${id}Foreground`),
  overviewRulerLane: vscode.OverviewRulerLane.Full,
});

const STYLES = {
  removedLine: {
    ...inRuler('deleted'),
    ...outlined('removed'),
    backgroundColor: color('diffEditor.removedLineBackground'),
  },
  addedLine: {
    ...inRuler('added'),
    ...outlined('inserted'),
    backgroundColor: color('diffEditor.insertedLineBackground'),
  },
  changedLine: { ...inRuler('modified'), backgroundColor: color('editor.rangeHighlightBackground') },
  removedWords: { ...outlined('removed'), backgroundColor: color('diffEditor.removedTextBackground') },
  addedWords: { ...outlined('inserted'), backgroundColor: color('diffEditor.insertedTextBackground') },
  struckWords: {
    ...outlined('removed'),
    backgroundColor: color('diffEditor.removedTextBackground'),
    textDecoration: 'line-through',
  },
  proposedText: {},
} satisfies Record<string, vscode.DecorationRenderOptions>;

type Marks = Record<keyof typeof STYLES, vscode.DecorationOptions[]>;

const span = (line: number, start = 0, end = start): vscode.DecorationOptions => ({
  range: new vscode.Range(line, start, line, end),
});

/** Shows text that is not in the document. A browser would collapse its ordinary spaces. */
function proposedText(text: string): vscode.ThemableDecorationAttachmentRenderOptions {
  return {
    contentText: oneLine(text.replaceAll('\t', '  '), DRAWN_CHARACTERS + 20).replaceAll(' ', '\u00a0'),
    color: color('editor.foreground'),
    backgroundColor: color('diffEditor.insertedTextBackground'),
    border: '1px solid',
    borderColor: color('editorGutter.addedBackground'),
  };
}

function markInInlineView(marks: Marks, { hunk: { removed, added }, line }: PlacedHunk): void {
  const firstAdded = line + removed.length;
  for (const index of removed.keys()) marks.removedLine.push(span(line + index));
  for (const [index, text] of added.entries()) {
    marks.addedLine.push(span(firstAdded + index));
    const old = removed[index];
    for (const edit of old === undefined ? [] : wordEdits(old, text)) {
      if (edit.oldEnd > edit.oldStart)
        marks.removedWords.push(span(line + index, edit.oldStart, edit.oldEnd));
      if (edit.newEnd > edit.newStart)
        marks.addedWords.push(span(firstAdded + index, edit.newStart, edit.newEnd));
    }
  }
}

function markInFile(
  marks: Marks,
  document: vscode.TextDocument,
  { hunk, line, isTypedOver }: PlacedHunk,
): void {
  if (isTypedOver) return void marks.changedLine.push(span(line));
  const { removed, added } = hunk;
  for (const [index, old] of removed.entries()) {
    const text = added[index];
    marks[text === undefined ? 'removedLine' : 'changedLine'].push(span(line + index));
    if (text === undefined) marks.struckWords.push(span(line + index, 0, old.length));
    for (const { oldStart, oldEnd, newStart, newEnd } of text === undefined ? [] : wordEdits(old, text)) {
      if (oldEnd > oldStart) marks.struckWords.push(span(line + index, oldStart, oldEnd));
      const after = proposedText(text?.slice(newStart, newEnd) ?? '');
      if (newEnd > newStart)
        marks.proposedText.push({ ...span(line + index, oldEnd), renderOptions: { after } });
    }
  }
  const extra = extraLines(hunk);
  if (extra.length === 0) return;
  const firstText = extra.find((text) => text.trim())?.trim() ?? '';
  const summary = extraLinesFit(hunk)
    ? extra.join(' ⏎ ')
    : `+${count(extra.length, 'line')}: ${oneLine(firstText, 40)} …`;
  const hoverMessage = markdown(codeBlock(visible(added.join('\n').slice(0, 10_000)), document.languageId));
  // New lines follow the line above them. At the very top there is none, so they stand before the first line.
  const above = line + removed.length - 1;
  const end = document.lineAt(Math.max(above, 0)).text.length;
  marks.proposedText.push(
    above < 0
      ? { ...span(0), hoverMessage, renderOptions: { before: proposedText(`${summary} ⏎ `) } }
      : {
          ...span(above, end),
          hoverMessage,
          renderOptions: { after: { ...proposedText(` ⏎ ${summary} `), margin: '0 0 0 1ch' } },
        },
  );
}

/** Colours the lines and words that a review changes. */
export class Decorations implements vscode.Disposable {
  private readonly types = Object.entries(STYLES).map(([name, style]) => ({
    name: name as keyof Marks,
    type: vscode.window.createTextEditorDecorationType(style),
  }));

  draw(editor: vscode.TextEditor, reviewed: ReviewedDocument | undefined): void {
    const marks: Marks = {
      removedLine: [],
      addedLine: [],
      changedLine: [],
      removedWords: [],
      addedWords: [],
      struckWords: [],
      proposedText: [],
    };
    for (const placed of reviewed?.placed ?? []) {
      if (placed.hunk.state === 'rejected') continue;
      if (reviewed?.shown.surface === 'inline') markInInlineView(marks, placed);
      else markInFile(marks, editor.document, placed);
    }
    for (const { name, type } of this.types) editor.setDecorations(type, marks[name]);
  }

  dispose(): void {
    for (const { type } of this.types) type.dispose();
  }
}
