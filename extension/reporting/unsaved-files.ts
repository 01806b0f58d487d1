import * as vscode from 'vscode';
import { canonicalPath } from '../editor/paths';
import type { Services } from '../state/services';

export function unsavedDocuments(): (vscode.TextDocument | vscode.NotebookDocument)[] {
  return [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments].filter(
    ({ isDirty, uri }) => isDirty && uri.scheme === 'file',
  );
}

/** Tells the daemon which files have unsaved text, so that an approval never overwrites such a file. */
export function reportUnsavedFiles({ daemon }: Services): vscode.Disposable[] {
  let reported: string | undefined;
  function report(): void {
    const unsaved = unsavedDocuments().map(({ uri }) => uri);
    const key = unsaved.join('\n');
    if (!daemon.connected || key === reported) return;
    reported = key;
    daemon.request('client/unsaved', { paths: unsaved.map(canonicalPath) }).catch(daemon.logFailure);
  }
  return [
    daemon.onDidChange(() => {
      reported = undefined;
      report();
    }),
    vscode.workspace.onDidOpenTextDocument(report),
    vscode.workspace.onDidChangeTextDocument(report),
    vscode.workspace.onDidSaveTextDocument(report),
    vscode.workspace.onDidCloseTextDocument(report),
    vscode.workspace.onDidChangeNotebookDocument(report),
    vscode.workspace.onDidSaveNotebookDocument(report),
    vscode.workspace.onDidCloseNotebookDocument(report),
  ];
}
