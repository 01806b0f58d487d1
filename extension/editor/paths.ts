import { realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as vscode from 'vscode';
import { fileNameFor } from '../../server/support/ids';
import { isWithin } from '../../server/support/paths';

/** Returns the path under which the daemon knows a file, which has every link resolved. */
export function canonicalPath(uri: vscode.Uri): string {
  try {
    return realpathSync.native(uri.fsPath);
  } catch {
    // A file that is gone or out of reach has no other name.
    return uri.fsPath;
  }
}

/** Returns the editor's address for a path from the daemon. The two differ if a folder was opened through a link. */
export function editorUri(workspace: string, path: string): vscode.Uri {
  const absolute = resolve(workspace, path);
  for (const folder of vscode.workspace.workspaceFolders ?? []) {
    if (isWithin(folder.uri.fsPath, absolute)) break;
    const real = canonicalPath(folder.uri);
    if (isWithin(real, absolute)) return vscode.Uri.file(join(folder.uri.fsPath, relative(real, absolute)));
  }
  return vscode.Uri.file(absolute);
}

/** Makes an address for a text that is in no file. Language servers ignore the query, so the authority is made from it too. */
export function virtualUri(scheme: string, name: string, query: string): vscode.Uri {
  return vscode.Uri.from({
    scheme,
    authority: fileNameFor(query),
    path: name.replace(/^[\\/]*/, '/'),
    query,
  });
}

export function sameUri(one: vscode.Uri, other: vscode.Uri): boolean {
  return one.toString() === other.toString();
}

export function findOpenDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => sameUri(document.uri, uri));
}
