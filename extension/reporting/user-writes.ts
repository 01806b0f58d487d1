import { readFileSync, statSync } from 'node:fs';
import * as vscode from 'vscode';
import { type EditorWrite, MAX_REPORTED_BYTES } from '../../server/protocol/editor-writes';
import { errorCode } from '../../server/support/errors';
import type { Services } from '../state/services';

const isFile = ({ scheme }: vscode.Uri): boolean => scheme === 'file';

/** Reads a file as base64. The result is null if there is no file, and undefined if it is large or unreadable. */
function contentOf({ fsPath }: vscode.Uri): string | null | undefined {
  try {
    const stats = statSync(fsPath);
    return stats.isFile() && stats.size <= MAX_REPORTED_BYTES ? readFileSync(fsPath, 'base64') : undefined;
  } catch (error) {
    return errorCode(error) === 'ENOENT' ? null : undefined;
  }
}

/** Tells the daemon what the person saves, creates, renames and deletes, so that no command is blamed for it. */
export function reportUserWrites({ daemon }: Pick<Services, 'daemon'>): vscode.Disposable[] {
  /** This maps the path of each save in progress to the content that the save will replace. */
  const replaced = new Map<string, string | null | undefined>();

  function report(writes: EditorWrite[]): void {
    if (daemon.connected && writes.length > 0)
      daemon.request('client/wrote', { writes }).catch(daemon.logFailure);
  }
  function willSave(uri: vscode.Uri): void {
    if (!isFile(uri)) return;
    replaced.set(uri.fsPath, contentOf(uri));
    report([{ kind: 'saving', path: uri.fsPath }]);
  }
  function didSave(uri: vscode.Uri, text?: string): void {
    if (!isFile(uri)) return;
    const { fsPath: path } = uri;
    const isShort = text !== undefined && text.length <= MAX_REPORTED_BYTES;
    report([{ kind: 'save', path, before: replaced.get(path), text: isShort ? text : undefined }]);
    replaced.delete(path);
  }
  const writesOf = (kind: 'create' | 'delete', files: readonly vscode.Uri[]): EditorWrite[] =>
    files.filter(isFile).map(({ fsPath: path }) => ({ kind, path }));

  const { workspace } = vscode;
  return [
    workspace.onWillSaveTextDocument(({ document }) => willSave(document.uri)),
    workspace.onDidSaveTextDocument((document) => didSave(document.uri, document.getText())),
    workspace.onWillSaveNotebookDocument(({ notebook }) => willSave(notebook.uri)),
    workspace.onDidSaveNotebookDocument(({ uri }) => didSave(uri)),
    workspace.onDidCreateFiles(({ files }) => report(writesOf('create', files))),
    workspace.onDidDeleteFiles(({ files }) => report(writesOf('delete', files))),
    workspace.onDidRenameFiles(({ files }) =>
      report(
        files
          .filter(({ oldUri, newUri }) => isFile(oldUri) && isFile(newUri))
          .map(({ oldUri, newUri }) => ({ kind: 'move', from: oldUri.fsPath, path: newUri.fsPath })),
      ),
    ),
  ];
}
