import { resolve } from 'node:path';
import * as vscode from 'vscode';
import type { Review, ReviewFile } from '../../server/protocol/reviews';
import { Refusal } from '../../server/support/errors';
import type { DaemonConnection } from '../daemon/daemon-connection';
import { setContext } from '../editor/commands';
import { editorUri } from '../editor/paths';

export interface WaitingFile {
  review: Review;
  file: ReviewFile;
  uri: vscode.Uri;
}

/** The daemon's reviews for this window, oldest first. */
export class ReviewQueue {
  all: Review[] = [];
  /** Resolves once the daemon has first listed them. */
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

  private async load(): Promise<void> {
    const { folders } = this.daemon;
    this.replace(await this.daemon.request('review/list', { folders, kept: true }));
  }

  private replace(reviews: Review[]): void {
    this.all = reviews;
    this.byUri = new Map();
    for (const review of this.waiting) {
      for (const file of review.files) {
        const names = [
          editorUri(review.workspace, file.path),
          vscode.Uri.file(resolve(review.workspace, file.path)),
        ];
        for (const [key, uri] of new Map(names.map((name) => [name.toString(), name])))
          this.byUri.set(key, [...this.waitingFor(uri), { review, file, uri }]);
      }
    }
    setContext('airlock.hasReviews', reviews.length > 0);
    this.changed.fire();
  }
}
