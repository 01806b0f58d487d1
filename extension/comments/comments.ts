// The daemon holds a review's comments, and passes them to the agent with the answer. This module shows each one as
// a thread in every document that has its line: the two sides of the diff, and the inline view.
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import type { ReviewComment } from '../../server/protocol/review-progress';
import { Refusal } from '../../server/support/errors';
import { registerCommands } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import { showThread } from '../editor/threads';
import type { Proposal } from '../state/proposal';
import { CALL, parseProposalUri } from '../state/proposal-uris';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import { layOutInline } from '../text/inline-layout';

type Place = Pick<ReviewComment, 'side' | 'line'>;

/** The editor passes this back to the commands that edit and delete a comment. */
interface ShownComment extends vscode.Comment {
  review: string;
  stored: ReviewComment;
  thread: vscode.CommentThread;
}

/** Says which line of the old or the new text a line of a document is. */
function placeOfLine(proposal: Proposal, uri: vscode.Uri, line: number): Place {
  const side = parseProposalUri(uri)?.side;
  if (side !== 'inline') return { side: side === 'before' ? 'before' : 'after', line: line + 1 };
  const shown = layOutInline(proposal.content.shared, proposal.hunks).lines[line];
  return { side: shown?.kind === 'removed' ? 'before' : 'after', line: (shown?.source ?? 0) + 1 };
}

/** Finds a line of the old or the new text in a document. It returns -1 if the document does not show that line. */
function lineOfPlace(proposal: Proposal, uri: vscode.Uri, { side, line }: Place): number {
  const shownSide = parseProposalUri(uri)?.side;
  if (shownSide !== 'inline') return shownSide === side ? line - 1 : -1;
  const { lines } = layOutInline(proposal.content.shared, proposal.hunks);
  return lines.findIndex(
    ({ kind, source }) => source === line - 1 && (kind === 'removed') === (side === 'before'),
  );
}

export function startComments({ queue, proposals, daemon, typedComments }: Services): vscode.Disposable[] {
  const controller = vscode.comments.createCommentController('airlock', 'Airlock review');
  controller.options = {
    prompt: 'Comment for the agent…',
    placeHolder: 'The agent gets this with its file and line.',
  };
  controller.commentingRangeProvider = {
    provideCommentingRanges({ uri, lineCount }) {
      const place = parseProposalUri(uri);
      const review =
        place && place.path !== CALL && place.side !== 'folded' ? queue.find(place.review) : undefined;
      return review && !review.kept ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [];
    },
  };
  const threads = new Map<string, vscode.CommentThread>();

  function createThread(
    review: string,
    uri: vscode.Uri,
    range: vscode.Range,
    stored: ReviewComment,
  ): vscode.CommentThread {
    const comment: Omit<ShownComment, 'thread'> = {
      review,
      stored,
      body: stored.text,
      mode: vscode.CommentMode.Preview,
      author: { name: 'You' },
    };
    const label = plainLabel(`Goes to ${queue.get(review).agent} with your answer`);
    const thread = showThread(controller, { uri, range, label, comments: [comment] });
    Object.assign(comment, { thread });
    return thread;
  }

  function draw(): void {
    const stale = new Set(threads.keys());
    for (const { uri } of vscode.workspace.textDocuments) {
      const proposal = proposals.at(uri);
      if (!proposal) continue;
      for (const comment of queue.find(proposal.review)?.progress.comments ?? []) {
        const end =
          comment.path === proposal.path
            ? lineOfPlace(proposal, uri, { ...comment, line: comment.endLine ?? comment.line })
            : -1;
        if (end < 0) continue;
        const start = lineOfPlace(proposal, uri, comment);
        const key = JSON.stringify([uri.toString(), end, comment]);
        stale.delete(key);
        if (!threads.has(key))
          threads.set(
            key,
            createThread(proposal.review, uri, new vscode.Range(start < 0 ? end : start, 0, end, 0), comment),
          );
      }
    }
    for (const key of stale) {
      threads.get(key)?.dispose();
      threads.delete(key);
    }
  }

  async function add({ thread, text }: vscode.CommentReply): Promise<string> {
    const { uri, range } = thread;
    const proposal = proposals.at(uri);
    if (!proposal || !range) throw new Refusal('this review no longer waits');
    // The line numbers must be those of the text that the daemon has.
    await proposal.synchronize();
    const [first, last] = [
      placeOfLine(proposal, uri, range.start.line),
      placeOfLine(proposal, uri, range.end.line),
    ];
    const lines =
      first.side === last.side && first.line < last.line ? { ...first, endLine: last.line } : last;
    await queue.recordProgress(proposal.review, {
      step: 'comment',
      comment: { id: randomUUID(), path: proposal.path, text, ...lines },
    });
    typedComments.settle(text);
    thread.dispose();
    return proposal.review;
  }

  function setMode(comment: ShownComment, mode: vscode.CommentMode): void {
    comment.thread.comments = [Object.assign(comment, { mode, body: comment.stored.text })];
  }

  const redraw = coalesced(draw, daemon.logFailure, 0);
  return [
    controller,
    queue.onDidChange(redraw),
    proposals.onDidChange(redraw),
    vscode.workspace.onDidOpenTextDocument(redraw),
    vscode.workspace.onDidCloseTextDocument(redraw),
    ...registerCommands({
      'airlock.comment.add': add,
      'airlock.comment.addAndSendBack': async (reply: vscode.CommentReply) =>
        vscode.commands.executeCommand('airlock.sendBack', { review: await add(reply) }),
      'airlock.comment.edit': (comment: ShownComment) => setMode(comment, vscode.CommentMode.Editing),
      'airlock.comment.cancel': (comment: ShownComment) => setMode(comment, vscode.CommentMode.Preview),
      'airlock.comment.save': async (comment: ShownComment) => {
        const text = typeof comment.body === 'string' ? comment.body : comment.body.value;
        await queue.recordProgress(comment.review, { step: 'comment', comment: { ...comment.stored, text } });
        typedComments.settle(text);
        if (text === comment.stored.text) setMode(comment, vscode.CommentMode.Preview);
      },
      'airlock.comment.delete': ({ review, stored }: ShownComment) =>
        queue.recordProgress(review, { step: 'uncomment', id: stored.id }),
      'airlock.commentOnLine': (line?: unknown) => {
        const editor = vscode.window.activeTextEditor;
        if (editor && typeof line === 'number') editor.selection = new vscode.Selection(line, 0, line, 0);
        return vscode.commands.executeCommand('workbench.action.addComment');
      },
    }),
  ];
}
