import { readFileSync } from 'node:fs';
import * as vscode from 'vscode';
import { unlessMissing } from '../../server/support/errors';
import { canonicalPath } from '../editor/paths';
import type { Services } from '../editor/services';
import { sameInEditor } from '../text/hunks';

/** The file's exact text, provided that the document shows just that. */
function textOnDisk(document: vscode.TextDocument): string | undefined {
  const text = unlessMissing(() => readFileSync(document.uri.fsPath, 'utf8'));
  return text !== undefined && sameInEditor(text, document.getText()) ? text : undefined;
}

/** Tells the daemon when a person saves a policy file, and from which text, so that trust can carry over. */
export function reportPolicySaves({ daemon, workspaces }: Services): vscode.Disposable[] {
  const bases = new WeakMap<vscode.TextDocument, string>();
  /** Edited while nobody was in it, as another extension's agent would. */
  const editedUnseen = new WeakSet<vscode.TextDocument>();
  const mayBePolicy = ({ uri }: vscode.TextDocument): boolean =>
    uri.scheme === 'file' && /\.ya?ml$/i.test(uri.path);

  function noteBase(document: vscode.TextDocument): boolean {
    const text = mayBePolicy(document) && !document.isDirty ? textOnDisk(document) : undefined;
    if (text === undefined) return false;
    bases.set(document, text);
    editedUnseen.delete(document);
    return true;
  }

  vscode.workspace.textDocuments.forEach(noteBase);
  return [
    vscode.workspace.onDidOpenTextDocument(noteBase),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (!mayBePolicy(document) || contentChanges.length === 0 || noteBase(document)) return;
      if (vscode.window.activeTextEditor?.document !== document) editedUnseen.add(document);
    }),
    vscode.workspace.onDidSaveTextDocument((document) => {
      const before = editedUnseen.has(document) ? undefined : bases.get(document);
      const after = noteBase(document) ? bases.get(document) : undefined;
      if (before === undefined || after === undefined || before === after) return;
      const path = canonicalPath(document.uri);
      for (const { folder, policy } of workspaces.all)
        if (policy.files.includes(path))
          daemon.request('policy/saved', { folder, path, before, after }).catch(daemon.report);
    }),
  ];
}
