// A diff shows no lenses, so a rule's reason and any warning are said in a comment thread that has a heading and no comments. Such a
// thread is one line high, takes no focus, and does not make the editor open its Comments view. A turn's account is
// too long for headings, so its thread has a comment; package.json's default for `comments.openView` keeps that view shut.
import * as vscode from 'vscode';
import { filesToRead, SINCE_LAST_ROUND } from '../../server/protocol/words/review-display';
import { coalesced } from '../editor/refresh';
import { showThread } from '../editor/threads';
import { CALL, parseProposalUri } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { fileWarnings, hasReasonToShow, reviewWarnings, whoAsksAndWhy } from '../text/review-words';
import { turnHeading } from '../text/turn-words';
import { capitalised } from '../text/words';
import { isImage } from './image-preview';
import { turnAccount } from './turn-rows';

/** A heading does not wrap, so a longer text is spread over several banners. */
const BANNER_WIDTH = 100;
/** If the first hunk is further down than this, the top of the file is out of sight when the review opens. */
export const LINES_IN_SIGHT = 15;

interface Banner {
  label: string;
  comment?: Pick<vscode.Comment, 'author'> & { body: vscode.MarkdownString };
}

function bannersOf({ queue, proposals }: Services, uri: vscode.Uri): { banners: Banner[]; line?: number } {
  const place = parseProposalUri(uri);
  const review = place?.side === 'after' && place.path !== CALL ? queue.find(place.review) : undefined;
  const file = review?.files.find(({ path }) => path === place?.path);
  const proposal = proposals.at(uri);
  if (!review || !file || !proposal) return { banners: [] };
  const isFirst = filesToRead(review)[0] === file;
  const warnings = [
    ...(isFirst ? reviewWarnings(review) : []),
    ...fileWarnings(review, file),
    ...(review.progress.skipped.includes(file.path) ? [] : proposal.content.notes),
    ...(isImage(proposal) ? ['This is an image. Its row in the Reviews view opens a preview.'] : []),
  ];
  // The tab's title already says who asks.
  const saysWhy = isFirst && (review.kept || hasReasonToShow(review));
  const texts = [
    ...(saysWhy ? [whoAsksAndWhy(review)] : []),
    ...warnings.map((warning) => `⚠ ${warning}`),
    ...(file.sinceLastRound && file.sinceLastRound !== 'same'
      ? [`● ${capitalised(SINCE_LAST_ROUND[file.sinceLastRound])}.`]
      : []),
  ];
  const pieces = new RegExp(`\\S.{0,${BANNER_WIDTH}}(?=\\s|$)|\\S+`, 'g');
  const start = proposal.hunks[0]?.newStart ?? 0;
  const account = isFirst && review.turn && !review.kept && turnAccount(review, review.turn);
  const author = { name: plainLabel(review.agent) };
  return {
    banners: [
      ...(account ? [{ label: turnHeading(review), comment: { author, body: account } }] : []),
      ...texts.flatMap((text) => plainLabel(text, 2000).match(pieces) ?? []).map((label) => ({ label })),
    ],
    line: start > LINES_IN_SIGHT || (start > 3 && review.files.length > 1) ? start - 2 : undefined,
  };
}

export function showBanners(services: Services): vscode.Disposable[] {
  const { queue, proposals, daemon } = services;
  const controller = vscode.comments.createCommentController('airlock.banners', 'Airlock');
  const shown = new Map<string, { texts: string; threads: vscode.CommentThread[] }>();

  function createBanner(
    uri: vscode.Uri,
    { label, comment }: Banner,
    line: number | undefined,
  ): vscode.CommentThread {
    const range = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
    const comments = comment ? [{ ...comment, mode: vscode.CommentMode.Preview }] : [];
    return showThread(controller, { uri, range, label, comments });
  }

  function draw(): void {
    const stale = new Map(shown);
    for (const { uri } of vscode.workspace.textDocuments) {
      const { banners, line } = bannersOf(services, uri);
      const key = uri.toString();
      const texts = JSON.stringify(banners.map(({ label, comment }) => [label, comment?.body.value]));
      // A banner that is drawn again moves the lines below it, so it stays for as long as its text does.
      if (shown.get(key)?.texts === texts) stale.delete(key);
      else if (banners.length > 0)
        shown.set(key, { texts, threads: banners.map((banner) => createBanner(uri, banner, line)) });
    }
    for (const [key, banners] of stale) {
      for (const thread of banners.threads) thread.dispose();
      if (shown.get(key) === banners) shown.delete(key);
    }
  }

  const redraw = coalesced(draw, daemon.logFailure, 0);
  return [
    controller,
    queue.onDidChange(redraw),
    proposals.onDidChange(redraw),
    vscode.workspace.onDidOpenTextDocument(redraw),
  ];
}
