import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { SessionChanges } from '../../server/protocol/changes';
import { Refusal } from '../../server/support/errors';
import { count } from '../../server/support/text';
import { confirm, registerCommands, setContext } from '../editor/commands';
import { editorUri } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';
import {
  activeTabUris,
  closeTabs,
  type Comparison,
  MOST_FILES_IN_A_TAB,
  showComparisons,
} from '../editor/tabs';
import { createTree, onRow } from '../editor/tree';
import { plainLabel } from '../text/escape';
import { hunkAt, hunksBetween, sameInEditor } from '../text/hunks';
import { shownSides, textName } from '../text/file-sides';
import { type ChangeRef, changeRows } from './changes-view';

interface FileRef {
  folder: string;
  session: string;
  path: string;
}

/** The diffs of sessions' files that were opened, by the key of their old side. */
class OpenChanges {
  private readonly files = new Map<string, FileRef>();

  constructor(private readonly services: Services) {}

  async open({ folder, session, paths, hunk }: ChangeRef): Promise<void> {
    const shown = paths.slice(0, MOST_FILES_IN_A_TAB);
    const comparisons = await Promise.all(shown.map((path) => this.compare({ folder, session, path })));
    const [first = '', second] = paths;
    const title = second ? `Session's changes` : `${basename(first)} (session's changes)`;
    await showComparisons(plainLabel(title), comparisons, {
      at: hunk && new vscode.Position(hunk.line, 0),
      of: paths.length,
    });
  }

  /** Accepting a hunk changes the old side of its diff. The tab of a file with nothing left to accept is closed. */
  async refresh(): Promise<void> {
    // A list reads every changed file from disk, so one serves all of a folder's diffs.
    const lists = new Map<string, SessionChanges[]>();
    for (const [key, file] of new Map(this.files)) {
      const { folder } = file;
      const listed = lists.get(folder) ?? (await this.services.daemon.request('changes/list', { folder }));
      lists.set(folder, listed);
      const files = listed.find(({ session }) => session === file.session)?.files;
      if (files?.some(({ path }) => path === file.path)) {
        await this.compare(file);
      } else {
        this.files.delete(key);
        await closeTabs(
          (uris) => uris.length === 2 && uris.some((uri) => this.services.documents.keyOf(uri) === key),
        );
      }
    }
  }

  get active(): FileRef | undefined {
    const uris = activeTabUris();
    const before = uris.length === 2 ? uris[1] : undefined;
    return before && this.files.get(this.services.documents.keyOf(before) ?? '');
  }

  async hunkAtCursor(): Promise<ChangeRef> {
    const [file, editor] = [this.active, vscode.window.activeTextEditor];
    if (!file || editor?.document.uri.scheme !== 'file')
      throw new Refusal('open a file from the Changes view, and put the cursor in its right side');
    const diff = await this.services.daemon.request('changes/file', file);
    const { before, after } = shownSides(diff);
    if (!diff.after || !sameInEditor(after, editor.document.getText()))
      throw new Refusal('save the file first');
    const hunk = hunkAt(hunksBetween(before, after), editor.selection.active.line);
    if (!hunk) throw new Refusal('there is no change at the cursor');
    return {
      ...file,
      paths: [file.path],
      hunk: { path: file.path, hash: diff.after.hash, line: hunk.newStart },
    };
  }

  private async compare(file: FileRef): Promise<Comparison> {
    const { daemon, documents } = this.services;
    const diff = await daemon.request('changes/file', file);
    const { before, after, isText } = shownSides(diff);
    const [name, key] = [textName(file.path, isText), `${file.session}:${file.path}`];
    const label = editorUri(file.folder, file.path);
    this.files.set(key, file);
    return {
      label,
      before: documents.put(name, key, before),
      after: diff.after && name === file.path ? label : documents.put(name, `now:${key}`, after),
    };
  }
}

export function startChanges(services: Services): vscode.Disposable[] {
  const { daemon, workspaces } = services;
  const opened = new OpenChanges(services);
  const { view, refresh } = createTree('airlock.changes', () => changeRows(services));

  async function accept({ folder, session, paths, hunk }: ChangeRef): Promise<void> {
    if (hunk) await daemon.request('changes/keepHunk', { folder, session, ...hunk });
    else await daemon.request('changes/keep', { folder, session, paths });
  }

  async function revert({ folder, session, paths, hunk }: ChangeRef): Promise<void> {
    const files = paths.length === 1 ? paths.join() : count(paths.length, 'file');
    const question = hunk ? `Revert the change at line ${hunk.line + 1} of ${files}?` : `Revert ${files}?`;
    if (
      !(await confirm(question, "This takes out the session's changes. Anybody else's edits stay.", 'Revert'))
    )
      return;
    if (hunk) await daemon.request('changes/revertHunk', { folder, session, ...hunk });
    else await daemon.request('changes/revert', { folder, session, paths });
  }

  const describeActiveTab = (): void => setContext('airlock.inChanges', opened.active !== undefined);
  return [
    view,
    daemon.on('changes/changed', refresh),
    daemon.on(
      'changes/changed',
      coalesced(() => opened.refresh(), daemon.logFailure),
    ),
    workspaces.onDidChange(refresh),
    vscode.workspace.onDidSaveTextDocument(refresh),
    vscode.window.tabGroups.onDidChangeTabs(describeActiveTab),
    vscode.window.tabGroups.onDidChangeTabGroups(describeActiveTab),
    ...registerCommands({
      'airlock.openChanges': onRow((ref: ChangeRef) => opened.open(ref)),
      'airlock.keep': onRow(accept),
      'airlock.revert': onRow(revert),
      'airlock.keepHunk': async () => accept(await opened.hunkAtCursor()),
      'airlock.revertHunk': async () => revert(await opened.hunkAtCursor()),
    }),
  ];
}
