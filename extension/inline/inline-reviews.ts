import * as vscode from 'vscode';
import { markdown } from '../editor/commands';
import { sameUri } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';
import { parseProposalUri, type ReviewRef } from '../state/sheet';
import { plainLabel } from '../text/escape';
import { type Notice, noticesInFile, noticesInProposal } from './notices';

async function noticesFor({ queue, drafts }: Services, document: vscode.TextDocument): Promise<Notice[]> {
  const skipped = (id: string, path: string): boolean => drafts.find(id)?.skipped.has(path) ?? false;
  const place = parseProposalUri(document.uri);
  const review = place?.side === 'after' && queue.find(place.review);
  if (review)
    return noticesInProposal(
      review,
      await drafts.sheet(review.id, place.path),
      skipped(review.id, place.path),
    );
  if (!vscode.workspace.getConfiguration('airlock').get('inlineReviews')) return [];
  const notices = queue.waitingFor(document.uri).map(async ({ review, file }) => {
    const sheet = await drafts.sheet(review.id, file.path);
    return noticesInFile(document, review, file, sheet, skipped(review.id, file.path));
  });
  return (await Promise.all(notices)).flat();
}

/** Shows waiting changes between the lines of open files, as comment threads, which take no focus. */
export function startInlineReviews(services: Services): vscode.Disposable[] {
  const { queue, drafts, daemon, context } = services;
  const controller = vscode.comments.createCommentController('airlock', 'Airlock');
  const author = { name: 'Airlock', iconPath: vscode.Uri.joinPath(context.extensionUri, 'media/icon.png') };
  const replacedLines = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor('diffEditor.removedLineBackground'),
    // Only high-contrast themes have this colour, and they have no such background.
    borderColor: new vscode.ThemeColor('diffEditor.removedTextBorder'),
    borderStyle: 'dashed',
    borderWidth: '1px',
    overviewRulerColor: new vscode.ThemeColor('editorOverviewRuler.warningForeground'),
    overviewRulerLane: vscode.OverviewRulerLane.Full,
  });
  let threads = new Map<string, vscode.CommentThread>();

  function createThread({ review, path, uri, line, label }: Notice): vscode.CommentThread {
    const thread = controller.createCommentThread(uri, new vscode.Range(line ?? 0, 0, line ?? 0, 0), []);
    if (line === undefined) thread.range = undefined;
    const ref: ReviewRef = { review: review.id, path };
    return Object.assign(thread, ref, {
      label: plainLabel(label),
      canReply: false,
      collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
      contextValue: `${review.files.length > 1 ? 'several' : 'one'}.${uri.scheme === 'file' ? 'file' : 'proposal'}`,
    });
  }

  async function render(): Promise<void> {
    const found = vscode.workspace.textDocuments.map((document) =>
      noticesFor(services, document).catch(daemon.logFailure),
    );
    const notices = (await Promise.all(found)).flatMap((some) => some ?? []);
    // A thread that stays as it is keeps its place, and stays folded if the person folded it.
    const previous = threads;
    threads = new Map();
    for (const notice of notices) {
      const key = JSON.stringify([notice.review.id, notice.uri.toString(), notice.line, notice.label]);
      const thread = threads.get(key) ?? previous.get(key) ?? createThread(notice);
      threads.set(key, thread);
      const shown = thread.comments[0]?.body;
      if (typeof shown !== 'object' || shown.value !== notice.body)
        thread.comments = [
          { author, mode: vscode.CommentMode.Preview, body: markdown(notice.body, 'airlock.showRule') },
        ];
    }
    for (const [key, thread] of previous) if (!threads.has(key)) thread.dispose();
    for (const editor of vscode.window.visibleTextEditors) {
      const here = notices.filter(({ uri }) => sameUri(uri, editor.document.uri));
      editor.setDecorations(
        replacedLines,
        here.flatMap(({ replaced }) => replaced ?? []),
      );
    }
  }

  const refresh = coalesced(render, daemon.logFailure, 50);
  return [
    controller,
    replacedLines,
    queue.onDidChange(refresh),
    drafts.onDidChange(refresh),
    vscode.window.onDidChangeVisibleTextEditors(refresh),
    vscode.window.onDidChangeActiveColorTheme(refresh),
    vscode.workspace.onDidOpenTextDocument(refresh),
    vscode.workspace.onDidChangeConfiguration(refresh),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => queue.waitingFor(document.uri).length > 0 && refresh(),
    ),
  ];
}
