import * as vscode from 'vscode';
import type { LineMark } from '../../server/protocol/changes';
import { markdown } from '../editor/commands';
import { getsMarks } from '../editor/marked-documents';
import { canonicalPath } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';
import { commandLink, markdownText } from '../text/escape';
import { clockTime } from '../text/words';

function decorate(folder: string, document: vscode.TextDocument, mark: LineMark): vscode.DecorationOptions {
  const { start, end, session, call } = mark;
  const what = `Lines removed here by ${mark.agent}, ${clockTime(mark.time)}`;
  const link = commandLink('Show the Call', 'airlock.showCall', { folder, session, call });
  return {
    range: document.validateRange(
      new vscode.Range(start, 0, Math.max(start, end - 1), Number.MAX_SAFE_INTEGER),
    ),
    // A line that was written has a fuller hover, which `blame/` makes when it is asked for.
    hoverMessage: end > start ? undefined : markdown(`${markdownText(what)} · ${link}`, 'airlock.showCall'),
  };
}

/** Marks the lines that agents wrote. */
export function startGutterMarks({ daemon, workspaces, context }: Services): vscode.Disposable[] {
  const style = vscode.window.createTextEditorDecorationType({
    gutterIconPath: vscode.Uri.joinPath(context.extensionUri, 'media/agent-line.svg'),
    gutterIconSize: 'contain',
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
  });

  async function marksOf(document: vscode.TextDocument): Promise<vscode.DecorationOptions[]> {
    const folder = workspaces.of(document.uri)?.folder;
    if (!folder || !getsMarks(document)) return [];
    const path = canonicalPath(document.uri);
    const marks = await daemon.request('changes/marks', { folder, path, text: document.getText() });
    return marks.map((mark) => decorate(folder, document, mark));
  }

  async function render(): Promise<void> {
    for (const editor of vscode.window.visibleTextEditors)
      editor.setDecorations(style, await marksOf(editor.document));
  }

  const refresh = coalesced(render, daemon.logFailure, 400);
  return [
    style,
    daemon.on('changes/changed', refresh),
    workspaces.onDidChange(refresh),
    vscode.window.onDidChangeVisibleTextEditors(refresh),
    vscode.workspace.onDidChangeConfiguration(refresh),
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme === 'file' && refresh()),
  ];
}
