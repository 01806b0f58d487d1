// A key or a tab's button answers the review in the active tab. When a review ends, another can take its place
// under a finger that is already coming down. So for a moment after such a change, answers to the newcomer are refused.
import { LRUCache } from 'lru-cache';
import * as vscode from 'vscode';
import { activeTabUris } from '../editor/tabs';
import { CALL, parseProposalUri, type ReviewRef } from './proposal-uris';
import type { ReviewQueue } from './review-queue';

/** This covers a double press, and still lets a person answer two reviews a second. */
const HOLD_AFTER_OWN_ANSWER_MS = 500;
/** A person who did not end the last review needs longer to notice that it has gone. */
const HOLD_AFTER_SURPRISE_MS = 1500;
/** Each refused press extends the hold by this much, so that a key which is held down never answers. */
const KEY_REPEAT_MS = 250;
/** A review that comes into view later than this after the last one left has not replaced it. */
const REPLACEMENT_MS = 3000;

export interface ShownReview extends ReviewRef {
  /** `file` is the person's own file, and `overview` is the tab with all the files of a review. */
  surface: 'file' | 'inline' | 'diff' | 'overview' | 'call';
}

/** The review that the person is looking at. */
export class ReviewInView implements vscode.Disposable {
  shown: ShownReview | undefined;
  /** These are the reviews that this window is answering, or has just answered. */
  readonly answeredHere = new LRUCache<string, true>({ max: 100 });
  private last?: { review: string; leftAt?: number };
  private hold?: { review: string; until: number; timer: NodeJS.Timeout };
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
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

  hasJustAppeared(id: string): boolean {
    return this.hold?.review === id;
  }

  /** Says whether an answer to this review can have been meant for it. */
  admitsAnswer(id: string): boolean {
    if (this.hold?.review !== id) return true;
    this.holdUntil(id, Math.max(this.hold.until, Date.now() + KEY_REPEAT_MS));
    return false;
  }

  dispose(): void {
    clearTimeout(this.hold?.timer);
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
    this.shown = this.find();
    const id = this.shown?.review;
    if (last && id !== last.review) {
      last.leftAt ??= now;
      if (id && !this.queue.find(last.review) && now - last.leftAt < REPLACEMENT_MS)
        this.holdUntil(
          id,
          now + (this.answeredHere.has(last.review) ? HOLD_AFTER_OWN_ANSWER_MS : HOLD_AFTER_SURPRISE_MS),
        );
    }
    if (id) this.last = { review: id };
    this.changed.fire();
  }

  private holdUntil(review: string, until: number): void {
    clearTimeout(this.hold?.timer);
    const timer = setTimeout(() => {
      this.hold = undefined;
      this.changed.fire();
    }, until - Date.now());
    this.hold = { review, until, timer };
  }
}
