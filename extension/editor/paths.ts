import { realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as vscode from 'vscode';
import { fileNameFor } from '../../server/support/ids';
import { isWithin } from '../../server/support/paths';

/** The daemon's name for a file of the editor's. */
export function canonicalPath(uri: vscode.Uri): string {
  try {
    return realpathSync.native(uri.fsPath);
  } catch {
    // A file that is gone or out of reach has no other name.
    return uri.fsPath;
  }
}

const realFolders = new WeakMap<vscode.WorkspaceFolder, string>();

/** The editor's name for a path of the daemon's. They differ where a folder was opened through a link. */
export function editorUri(workspace: string, path: string): vscode.Uri {
  const absolute = resolve(workspace, path);
  for (const folder of vscode.workspace.workspaceFolders ?? []) {
    const real = realFolders.get(folder) ?? canonicalPath(folder.uri);
    realFolders.set(folder, real);
    if (isWithin(real, absolute)) return vscode.Uri.file(join(folder.uri.fsPath, relative(real, absolute)));
  }
  return vscode.Uri.file(absolute);
}

/** The address of a text that is in no file. Language servers ignore a query, so the authority differs too. */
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

export function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => sameUri(document.uri, uri));
}
