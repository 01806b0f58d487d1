import { resolve } from 'node:path';
import * as vscode from 'vscode';
import type { Review, ReviewFile } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import type { DaemonConnection } from '../daemon/daemon-connection';
import { filesToRead } from '../../server/protocol/words/review-display';
import type { ProgressStep } from '../../server/protocol/review-progress';
import { setContext } from '../editor/commands';
import { editorUri } from '../editor/paths';
import { turnKind } from '../text/turn-words';

export interface WaitingFile {
  review: Review;
  file: ReviewFile;
  uri: vscode.Uri;
}

/** The daemon's reviews for this window, oldest first. */
export class ReviewQueue {
  all: Review[] = [];
  /** The number of reviews that have ended since the last time that none waited. */
  private endedInThisRun = 0;
  /** This resolves once the daemon has listed the reviews for the first time. */
  readonly loaded: Promise<void>;
  private byUri = new Map<string, WaitingFile[]>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly daemon: DaemonConnection) {
    this.loaded = new Promise((done) => this.onDidChange(() => daemon.connected && done()));
    daemon.on('review/changed', ({ reviews }) => this.replace(reviews));
    daemon.onDidChange(() => {
      if (daemon.connected) this.load().catch(daemon.logFailure);
      else this.replace([]);
    });
  }

  /** These are the reviews for which an agent waits. The others have been set aside. */
  get waiting(): Review[] {
    return this.all.filter(({ kept }) => !kept);
  }

  get waitingFiles(): WaitingFile[] {
    return [...this.byUri.values()].flat();
  }

  waitingFor(uri: vscode.Uri): WaitingFile[] {
    return this.byUri.get(uri.toString()) ?? [];
  }

  find(id: string): Review | undefined {
    return this.all.find((review) => review.id === id);
  }

  get(id: string): Review {
    const review = this.find(id);
    if (!review) throw new Refusal('this review no longer waits');
    return review;
  }

  /** Says how far the person has come, as in "3 of 15". It is empty for a review that is on its own. */
  positionOf(id: string): string {
    const { waiting, endedInThisRun } = this;
    const index = waiting.findIndex((review) => review.id === id);
    const total = endedInThisRun + waiting.length;
    return index < 0 || total === 1 ? '' : `${endedInThisRun + index + 1} of ${total}`;
  }

  /** Tells the daemon what the person did. The result is taken at once, since an approval may follow. */
  async recordProgress(id: string, ...steps: ProgressStep[]): Promise<void> {
    const progress = await this.daemon.request('review/progress', { id, steps });
    this.replace(this.all.map((review) => (review.id === id ? { ...review, progress } : review)));
  }

  async load(): Promise<void> {
    const { folders } = this.daemon;
    this.replace(await this.daemon.request('review/list', { folders, kept: true }));
  }

  private replace(reviews: Review[]): void {
    const stillListed = new Set(reviews.map(({ id }) => id));
    this.endedInThisRun += this.waiting.filter(({ id }) => !stillListed.has(id)).length;
    this.all = reviews;
    if (this.waiting.length === 0) this.endedInThisRun = 0;
    this.byUri = new Map();
    // The edits of a turn that has landed are in the person's files already, so there is nothing to draw over those.
    for (const review of this.waiting.filter((one) => turnKind(one) !== 'landed')) {
      for (const file of filesToRead(review)) {
        // A file that is being renamed is still open under its old name.
        const path = file.renamedFrom ?? file.path;
        const names = [editorUri(review.workspace, path), vscode.Uri.file(resolve(review.workspace, path))];
        for (const [key, uri] of new Map(names.map((name) => [name.toString(), name])))
          this.byUri.set(key, [...this.waitingFor(uri), { review, file, uri }]);
      }
    }
    setContext('airlock.hasReviews', reviews.length > 0);
    setContext('airlock.hasWaitingReviews', this.waiting.length > 0);
    setContext(
      'airlock.hasShelvedReviews',
      reviews.some(({ kept }) => kept),
    );
    this.changed.fire();
  }
}
