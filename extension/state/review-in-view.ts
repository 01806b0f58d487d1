import { LRUCache } from 'lru-cache';
import * as vscode from 'vscode';
import { activeTabUris } from '../editor/tabs';
import { AnswerGuard } from './answer-guard';
import { CALL, parseProposalUri, type ReviewRef } from './proposal-uris';
import type { ReviewQueue } from './review-queue';

/** A review that comes into view later than this after the last one left has not replaced it. */
const REPLACEMENT_MS = 3000;

export interface ShownReview extends ReviewRef {
  /** `file` is the person's own file, and `overview` is the tab with all the files of a review. */
  surface: 'file' | 'inline' | 'diff' | 'overview' | 'call';
}

/** The review that the person is looking at, which a key or a tab's button answers. */
export class ReviewInView implements vscode.Disposable {
  shown: ShownReview | undefined;
  /** These are the reviews that this window is answering, or has just answered. */
  readonly answeredHere = new LRUCache<string, true>({ max: 100 });
  private last?: { review: string; leftAt?: number };
  private listed: string[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly guard = new AnswerGuard(() => this.changed.fire());
  private readonly subscription: vscode.Disposable;

  constructor(private readonly queue: ReviewQueue) {
    const update = (): void => this.update();
    this.subscription = vscode.Disposable.from(
      queue.onDidChange(update),
      vscode.window.tabGroups.onDidChangeTabs(update),
      vscode.window.tabGroups.onDidChangeTabGroups(update),
      vscode.workspace.onDidChangeConfiguration(update),
    );
  }

  dispose(): void {
    this.guard.dispose();
    this.subscription.dispose();
  }

  private find(): ShownReview | undefined {
    const uris = activeTabUris();
    const [uri] = uris;
    const place = uri && parseProposalUri(uri);
    if (place) {
      const { review, path, side } = place;
      if (!this.queue.find(review)) return undefined;
      if (uris.length > 2) return { review, surface: 'overview' };
      return { review, path, surface: path === CALL ? 'call' : side === 'inline' ? 'inline' : 'diff' };
    }
    const isText = vscode.window.tabGroups.activeTabGroup.activeTab?.input instanceof vscode.TabInputText;
    if (!uri || !isText || !vscode.workspace.getConfiguration('airlock').get('inlineReviews'))
      return undefined;
    const [waiting] = this.queue.waitingFor(uri);
    return waiting && { review: waiting.review.id, path: waiting.file.path, surface: 'file' };
  }

  private update(): void {
    const { last } = this;
    const now = Date.now();
    const listed = this.queue.all.map((review) => review.id);
    if (this.listed.some((earlier, index) => listed[index] !== earlier)) this.guard.noteRowsMoved();
    this.listed = listed;
    this.shown = this.find();
    const id = this.shown?.review;
    if (last && id !== last.review) {
      last.leftAt ??= now;
      if (id && !this.queue.find(last.review) && now - last.leftAt < REPLACEMENT_MS)
        this.guard.noteReplacement(id, this.answeredHere.has(last.review));
    }
    if (id) this.last = { review: id };
    this.changed.fire();
  }
}
