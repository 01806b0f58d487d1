// A waiting change is shown in two kinds of ordinary editor. In the person's own file it is drawn over the lines that
// it replaces. The inline view is a read-only text with the old and the new lines together, for what the file has no
// room to show. Both get their colours from decorations and their buttons from lenses, which take no focus.
import * as vscode from 'vscode';
import { coalesced } from '../editor/refresh';
import { placeHunks } from '../reviews/hunk-actions';
import { CALL, parseProposalUri, PROPOSAL_SCHEME } from '../state/proposal-uris';
import type { ShownReview } from '../state/review-in-view';
import type { Services } from '../state/services';
import { Decorations } from './decorations';
import { lensesOf, type ReviewedDocument } from './lenses';

function reviewShownIn({ queue }: Services, uri: vscode.Uri): Required<ShownReview> | undefined {
  const place = parseProposalUri(uri);
  if (place?.side === 'inline') return { ...place, surface: 'inline' };
  if (place?.path === CALL) return { ...place, surface: 'call' };
  if (!vscode.workspace.getConfiguration('airlock').get('inlineReviews')) return undefined;
  const [oldest] = queue.waitingFor(uri);
  return oldest && { review: oldest.review.id, path: oldest.file.path, surface: 'file' };
}

async function loadReviewed(
  services: Services,
  document: vscode.TextDocument,
): Promise<ReviewedDocument | undefined> {
  const shown = reviewShownIn(services, document.uri);
  if (!shown || !services.queue.find(shown.review)) return undefined;
  const proposal = await services.proposals.load(shown.review, shown.path);
  const review = services.queue.find(shown.review);
  const hasHunks = proposal.content.isText && shown.surface !== 'call';
  return (
    review && { document, shown, review, proposal, placed: hasHunks ? placeHunks(proposal, document) : [] }
  );
}

export function startInlineReviews(services: Services): vscode.Disposable[] {
  const { queue, proposals, daemon } = services;
  const decorations = new Decorations();
  const lensesChanged = new vscode.EventEmitter<void>();
  let drawnLenses = '[]';

  async function draw(): Promise<void> {
    const lenses: vscode.CodeLens[][] = [];
    for (const editor of vscode.window.visibleTextEditors) {
      const reviewed = await loadReviewed(services, editor.document).catch(daemon.logFailure);
      decorations.draw(editor, reviewed ?? undefined);
      if (reviewed) lenses.push(lensesOf(services, reviewed));
    }
    // The editor replaces every lens when it is told of a change, and a click at that moment is lost.
    if (JSON.stringify(lenses) !== drawnLenses) lensesChanged.fire();
    drawnLenses = JSON.stringify(lenses);
  }

  const redraw = coalesced(draw, daemon.logFailure, 20);
  return [
    decorations,
    vscode.languages.registerCodeLensProvider([{ scheme: 'file' }, { scheme: PROPOSAL_SCHEME }], {
      onDidChangeCodeLenses: lensesChanged.event,
      async provideCodeLenses(document) {
        const reviewed = await loadReviewed(services, document).catch(daemon.logFailure);
        return reviewed ? lensesOf(services, reviewed) : [];
      },
    }),
    queue.onDidChange(redraw),
    proposals.onDidChange(redraw),
    vscode.window.onDidChangeVisibleTextEditors(redraw),
    vscode.workspace.onDidChangeConfiguration(redraw),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => reviewShownIn(services, document.uri) && redraw(),
    ),
  ];
}
