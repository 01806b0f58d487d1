import * as vscode from 'vscode';

const MOST_LINES = 20_000;

/** Whether agents' lines are marked in this document. Each question about them sends its whole text to the daemon. */
export function getsMarks(document: vscode.TextDocument): boolean {
  return (
    vscode.workspace.getConfiguration('airlock').get('gutterMarks', true) && document.lineCount <= MOST_LINES
  );
}
