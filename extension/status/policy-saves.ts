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

/** What is known of one open document that may be a policy. */
interface Editing {
  /** The text on disk that the edits started from. */
  base: string;
  /** Set where it was edited while nobody was in it, as another extension's agent would. */
  isEditedUnseen?: boolean;
  /** Set from the start of a save that a person asked for. Any other save is Auto Save's, or of unknown cause. */
  isSaveDeliberate?: boolean;
}

/** Tells the daemon how a policy file is saved, and from which text, so that a person's own save keeps it trusted. */
export function reportPolicySaves({ daemon, workspaces }: Services): vscode.Disposable[] {
  const editings = new Map<vscode.TextDocument, Editing>();
  const mayBePolicy = ({ uri }: vscode.TextDocument): boolean =>
    uri.scheme === 'file' && /\.ya?ml$/i.test(uri.path);

  function noteBase(document: vscode.TextDocument): string | undefined {
    const base = mayBePolicy(document) && !document.isDirty ? textOnDisk(document) : undefined;
    if (base !== undefined) editings.set(document, { base });
    return base;
  }

  /** The workspaces whose policy the document is part of. */
  function usesOf(document: vscode.TextDocument): { folder: string; path: string }[] {
    if (!mayBePolicy(document)) return [];
    const path = canonicalPath(document.uri);
    const using = workspaces.all.filter(({ policy }) =>
      policy.files.some((file) => canonicalPath(vscode.Uri.file(file)) === path),
    );
    return using.map(({ folder }) => ({ folder, path }));
  }

  vscode.workspace.textDocuments.forEach(noteBase);
  return [
    vscode.workspace.onDidOpenTextDocument(noteBase),
    vscode.workspace.onDidCloseTextDocument((document) => editings.delete(document)),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (!mayBePolicy(document) || contentChanges.length === 0 || noteBase(document) !== undefined) return;
      const editing = editings.get(document);
      if (editing && vscode.window.activeTextEditor?.document !== document) editing.isEditedUnseen = true;
    }),
    vscode.workspace.onWillSaveTextDocument((event) => {
      const isDeliberate = event.reason === vscode.TextDocumentSaveReason.Manual;
      const editing = editings.get(event.document);
      if (editing) editing.isSaveDeliberate = isDeliberate;
      const uses = isDeliberate ? [] : usesOf(event.document);
      // The user's own layer is in force as soon as it is on disk, so the daemon must hear first.
      for (const use of uses)
        event.waitUntil(daemon.request('policy/willAutoSave', use).catch(daemon.report));
    }),
    vscode.workspace.onDidSaveTextDocument((document) => {
      const editing = editings.get(document);
      const after = noteBase(document);
      if (!editing || editing.isEditedUnseen || after === undefined) return;
      // A person's save of unchanged text counts too: it confirms what Auto Save wrote.
      const save = { before: editing.base, after, automatic: !editing.isSaveDeliberate };
      for (const use of usesOf(document))
        daemon.request('policy/saved', { ...use, ...save }).catch(daemon.report);
    }),
  ];
}
