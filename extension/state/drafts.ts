import * as vscode from 'vscode';
import type { Review } from '../../server/protocol/reviews';
import type { DaemonConnection } from '../daemon/daemon-connection';
import { closeTabs } from '../editor/tabs';
import type { ReviewQueue } from './review-queue';
import {
  CALL,
  callProposal,
  fileProposal,
  parseProposalUri,
  type Proposal,
  Sheet,
  type Typing,
} from './sheet';

const STORE_KEY = 'typing.v1';
/** By review, then by path. */
type StoredTyping = Record<string, [path: string, typing: Typing][]>;

/** A person's work on one review. */
export interface Draft {
  /** As its sheets show it. */
  review: Review;
  sheets: Map<string, Sheet>;
  skipped: Set<string>;
  /** When a sheet last changed under the person's eyes. */
  revised: number;
  /** This window is answering it, or has. */
  answered: boolean;
}

/** Holds each review's draft, and keeps it in step with the daemon. */
export class Drafts implements vscode.Disposable {
  private readonly drafts = new Map<string, Draft>();
  private readonly loading = new Map<string, Promise<Sheet>>();
  private following = Promise.resolve();
  private readonly changed = new vscode.EventEmitter<Sheet | undefined>();
  /** With a sheet, the editor must read it again. */
  readonly onDidChange = this.changed.event;
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly daemon: DaemonConnection,
    private readonly queue: ReviewQueue,
    private readonly store: vscode.Memento,
  ) {
    this.subscription = vscode.Disposable.from(
      queue.onDidChange(() => {
        this.following = this.following.then(() => this.follow()).catch(daemon.logFailure);
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        const sheet = this.sheetAt(document.uri);
        if (!sheet) return;
        sheet.catchUp().catch(daemon.logFailure);
        this.changed.fire(undefined);
      }),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.sheetAt(uri)?.catchUp()),
    );
  }

  find(id: string): Draft | undefined {
    return this.drafts.get(id);
  }

  /** The sheet whose right side has this address. */
  sheetAt(uri: vscode.Uri): Sheet | undefined {
    const place = parseProposalUri(uri);
    return place?.side === 'after' ? this.find(place.review)?.sheets.get(place.path) : undefined;
  }

  of(id: string): Draft {
    const draft = this.drafts.get(id) ?? {
      review: this.queue.get(id),
      sheets: new Map(),
      skipped: new Set(),
      revised: 0,
      answered: false,
    };
    this.drafts.set(id, draft);
    return draft;
  }

  /** The draft, with every sheet that holds typing, once it shows the newest revision. */
  async current(id: string): Promise<Draft> {
    await this.following;
    const { files } = this.queue.get(id);
    for (const [path] of this.stored[id] ?? [])
      if (path === CALL || files.some((file) => file.path === path)) await this.sheet(id, path);
    return this.of(id);
  }

  async sheet(id: string, path: string): Promise<Sheet> {
    const draft = this.of(id);
    const key = `${id}:${path}`;
    const load = async (): Promise<Sheet> => {
      const { review } = draft;
      const proposal = await this.propose(review, path);
      if (review.revision !== draft.review.revision) return load();
      const sheet = new Sheet(id, path, proposal, new Map(this.stored[id]).get(path));
      draft.sheets.set(path, sheet);
      return sheet;
    };
    const sheet = draft.sheets.get(path);
    if (sheet) return sheet;
    const loading = this.loading.get(key) ?? load().finally(() => this.loading.delete(key));
    this.loading.set(key, loading);
    return loading;
  }

  setSkipped(id: string, path: string, skip: boolean): void {
    this.of(id).skipped[skip ? 'add' : 'delete'](path);
    this.changed.fire(undefined);
  }

  /** Saved typing outlives a reload of the window, as the review does. */
  async save(sheet: Sheet, text: string): Promise<void> {
    sheet.save(text);
    const typing = new Map(this.stored[sheet.review]).set(sheet.path, {
      base: sheet.proposal.after,
      text: sheet.saved,
    });
    await this.store.update(STORE_KEY, { ...this.stored, [sheet.review]: [...typing] });
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private get stored(): StoredTyping {
    return this.store.get(STORE_KEY, {});
  }

  private async saveAll({ sheets }: Draft): Promise<void> {
    for (const sheet of sheets.values()) await sheet.unsavedDocument?.save();
  }

  private async propose(review: Review, path: string): Promise<Proposal> {
    if (path === CALL) return callProposal(review);
    return fileProposal(review, await this.daemon.request('review/file', { id: review.id, path }));
  }

  private async follow(): Promise<void> {
    // Without a daemon nothing is known to be decided.
    if (!this.daemon.connected) return;
    for (const [id, draft] of this.drafts) {
      const review = this.queue.find(id);
      await (review ? this.revise(draft, review) : this.retire(draft)).catch(this.daemon.logFailure);
    }
    const stillOpen = Object.entries(this.stored).filter(([id]) => this.queue.find(id));
    if (stillOpen.length < Object.keys(this.stored).length)
      await this.store.update(STORE_KEY, Object.fromEntries(stillOpen));
    this.changed.fire(undefined);
  }

  private async revise(draft: Draft, review: Review): Promise<void> {
    if (review.revision !== draft.review.revision) {
      const paths = new Set([CALL, ...review.files.map(({ path }) => path)]);
      for (const [path, sheet] of draft.sheets) {
        if (!paths.has(path) || !sheet.revise(await this.propose(review, path))) continue;
        draft.revised = Date.now();
        this.changed.fire(sheet);
        await sheet.catchUp();
      }
    }
    draft.review = review;
  }

  /** Typing that was never sent stays on screen, to be copied. */
  private async retire(draft: Draft): Promise<void> {
    const sheets = [...draft.sheets.values()];
    if (draft.answered || !sheets.some(({ edited }) => edited)) {
      await this.saveAll(draft);
      await closeTabs((uris) => uris.some((uri) => parseProposalUri(uri)?.review === draft.review.id));
      this.drafts.delete(draft.review.id);
    } else if (!sheets.every(({ decided }) => decided)) {
      await this.saveAll(draft);
      for (const sheet of sheets) {
        sheet.decided = true;
        sheet.modified.after = Date.now() + 1;
        this.changed.fire(sheet);
      }
      void vscode.window.showWarningMessage('The review ended without your edits. They stay in its tab.');
    }
  }
}
