import * as vscode from 'vscode';
import type { DaemonConnection } from '../daemon/daemon-connection';
import { findOpenDocument } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import { sameInEditor } from '../text/hunks';
import { Proposal } from './proposal';
import { contentVersion, loadContent } from './proposal-content';
import { parseProposalUri } from './proposal-uris';
import type { ReviewQueue } from './review-queue';

const TYPING_DELAY_MS = 150;

/** The proposals that this window has shown. It keeps each one in step with the daemon. */
export class Proposals implements vscode.Disposable {
  /** These are keyed by review, and then by path. */
  private readonly loaded = new Map<string, Map<string, Proposal>>();
  private readonly loading = new Map<string, Promise<Proposal>>();
  private readonly typedIn = new Set<Proposal>();
  private readonly changed = new vscode.EventEmitter<Proposal>();
  readonly onDidChange = this.changed.event;
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly daemon: DaemonConnection,
    private readonly queue: ReviewQueue,
  ) {
    const sendTyping = coalesced(() => this.sendTyping(), daemon.logFailure, TYPING_DELAY_MS);
    const noteTyping = (document: vscode.TextDocument): void => {
      const proposal = parseProposalUri(document.uri)?.side === 'after' && this.at(document.uri);
      if (!proposal) return;
      this.typedIn.add(proposal);
      sendTyping();
    };
    this.subscription = vscode.Disposable.from(
      queue.onDidChange(coalesced(() => this.synchronizeAll(), daemon.logFailure, 0)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => noteTyping(document)),
      vscode.workspace.onDidOpenTextDocument(noteTyping),
      vscode.workspace.onDidSaveTextDocument(noteTyping),
      vscode.workspace.onDidCloseTextDocument(noteTyping),
    );
  }

  get reviewIds(): string[] {
    return [...this.loaded.keys()];
  }

  ofReview(id: string): Proposal[] {
    return [...(this.loaded.get(id)?.values() ?? [])];
  }

  find(id: string, path: string): Proposal | undefined {
    return this.loaded.get(id)?.get(path);
  }

  /** Finds the proposal that a document shows, if it has been loaded. */
  at(uri: vscode.Uri): Proposal | undefined {
    const place = parseProposalUri(uri);
    return place && this.find(place.review, place.path);
  }

  async load(id: string, path: string): Promise<Proposal> {
    const known = this.find(id, path);
    if (known) return known;
    const key = `${id}:${path}`;
    const loading = this.loading.get(key) ?? this.create(id, path).finally(() => this.loading.delete(key));
    this.loading.set(key, loading);
    return loading;
  }

  /** Sends all that was typed in a review, and loads all that has changed in it. */
  async synchronize(id: string): Promise<void> {
    await Promise.all(this.ofReview(id).map((proposal) => proposal.synchronize()));
  }

  forget(id: string): void {
    this.loaded.delete(id);
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private async create(id: string, path: string): Promise<Proposal> {
    const { daemon, queue } = this;
    const review = queue.get(id);
    const content = await loadContent(daemon, review, path);
    const owner = { daemon, queue, changed: (proposal: Proposal) => this.changed.fire(proposal) };
    const proposal = new Proposal(owner, id, path, content, contentVersion(review, path));
    this.loaded.set(id, (this.loaded.get(id) ?? new Map<string, Proposal>()).set(path, proposal));
    // The review may have changed while this was loading.
    await proposal.synchronize();
    this.changed.fire(proposal);
    return proposal;
  }

  private async synchronizeAll(): Promise<void> {
    for (const id of this.reviewIds) await this.synchronize(id).catch(this.daemon.logFailure);
  }

  private async sendTyping(): Promise<void> {
    for (const proposal of this.typedIn) {
      this.typedIn.delete(proposal);
      await proposal.synchronize().catch(this.daemon.logFailure);
      const shown = findOpenDocument(proposal.uri('after'));
      // Undo can take a document back to a saved state that a newer text has replaced.
      if (shown && !shown.isDirty && !sameInEditor(shown.getText(), proposal.savedText))
        proposal.markChanged();
    }
  }
}
