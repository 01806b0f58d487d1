import * as vscode from 'vscode';
import { marksOfRow, type RowMarks } from '../editor/row-uri';

const KINDS: Record<RowMarks['kind'], { letter: string; color: string; word: string }> = {
  create: { letter: 'A', color: 'added', word: 'New' },
  modify: { letter: 'M', color: 'modified', word: 'Changed' },
  delete: { letter: 'D', color: 'deleted', word: 'Deleted' },
  rename: { letter: 'R', color: 'renamed', word: 'Renamed' },
};

function decorate({ kind, isViewed, isSkipped, hasConflict }: RowMarks): vscode.FileDecoration {
  const { letter, color, word } = KINDS[kind];
  const shownColor = isSkipped ? 'ignored' : hasConflict ? 'conflicting' : color;
  return {
    badge: `${isViewed ? '✓' : ''}${hasConflict ? '!' : letter}`,
    color: new vscode.ThemeColor(`gitDecoration.${shownColor}ResourceForeground`),
    tooltip: isViewed ? `${word}, viewed` : word,
  };
}

/** Gives the files in Airlock's views the letters and colours that git's files have. */
export function startRowDecorations(): vscode.Disposable[] {
  return [
    vscode.window.registerFileDecorationProvider({
      provideFileDecoration(uri) {
        const marks = marksOfRow(uri);
        return marks && decorate(marks);
      },
    }),
  ];
}
