import { readFileSync } from 'node:fs';
import * as vscode from 'vscode';
import { unlessMissing } from '../../server/support/errors';
import { canonicalPath } from '../editor/paths';
import type { Services } from '../state/services';
import { sameInEditor } from '../text/hunks';

/** Returns the file's exact text, or undefined if the document shows something else. */
function textOnDisk(document: vscode.TextDocument): string | undefined {
  const text = unlessMissing(() => readFileSync(document.uri.fsPath, 'utf8'));
  return text !== undefined && sameInEditor(text, document.getText()) ? text : undefined;
}

/** The history of one open document that may be a policy, since it last matched the disk. */
interface EditHistory {
  /** The text on disk that the edits started from. */
  base: string;
  /** This is set if the document changed while it was not active, as it does when another extension's agent edits it. */
  wasEditedInBackground?: boolean;
  /** This is set when a person starts a save. Any other save is Auto Save's, or of unknown cause. */
  isSaveDeliberate?: boolean;
}

/** Tells the daemon how a policy file is saved, and from which text, so that a person's own save keeps it trusted. */
export function reportPolicySaves({ daemon, workspaces }: Services): vscode.Disposable[] {
  const histories = new Map<vscode.TextDocument, EditHistory>();
  const mayBePolicy = ({ uri }: vscode.TextDocument): boolean =>
    uri.scheme === 'file' && /\.ya?ml$/i.test(uri.path);

  function restartHistory(document: vscode.TextDocument): string | undefined {
    const base = mayBePolicy(document) && !document.isDirty ? textOnDisk(document) : undefined;
    if (base !== undefined) histories.set(document, { base });
    return base;
  }

  /** Lists the workspaces whose policy includes the document. */
  function workspacesUsing(document: vscode.TextDocument): { folder: string; path: string }[] {
    if (!mayBePolicy(document)) return [];
    const path = canonicalPath(document.uri);
    const using = workspaces.all.filter(({ policy }) =>
      policy.files.some((file) => canonicalPath(vscode.Uri.file(file)) === path),
    );
    return using.map(({ folder }) => ({ folder, path }));
  }

  vscode.workspace.textDocuments.forEach(restartHistory);
  return [
    vscode.workspace.onDidOpenTextDocument(restartHistory),
    vscode.workspace.onDidCloseTextDocument((document) => histories.delete(document)),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (!mayBePolicy(document) || contentChanges.length === 0 || restartHistory(document) !== undefined)
        return;
      const history = histories.get(document);
      if (history && vscode.window.activeTextEditor?.document !== document)
        history.wasEditedInBackground = true;
    }),
    vscode.workspace.onWillSaveTextDocument((event) => {
      const isDeliberate = event.reason === vscode.TextDocumentSaveReason.Manual;
      const history = histories.get(event.document);
      if (history) history.isSaveDeliberate = isDeliberate;
      const uses = isDeliberate ? [] : workspacesUsing(event.document);
      // The user's own layer is in force as soon as it is on disk, so the daemon must hear first.
      for (const use of uses)
        event.waitUntil(daemon.request('policy/willAutoSave', use).catch(daemon.logFailure));
    }),
    vscode.workspace.onDidSaveTextDocument((document) => {
      const history = histories.get(document);
      const after = restartHistory(document);
      if (!history || history.wasEditedInBackground || after === undefined) return;
      // A person's save of unchanged text counts too: it confirms what Auto Save wrote.
      const save = { before: history.base, after, automatic: !history.isSaveDeliberate };
      for (const use of workspacesUsing(document))
        daemon.request('policy/saved', { ...use, ...save }).catch(daemon.logFailure);
    }),
  ];
}
