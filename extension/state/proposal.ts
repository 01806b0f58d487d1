// The daemon holds the text that would land, and this window may have a document in which a person types it.
// `synchronize` brings the two together: it sends what was typed since they last agreed, loads what has changed in
// the daemon (through another window, or a merge with the disk), and puts that into the document.
import { Mutex } from 'async-mutex';
import * as vscode from 'vscode';
import type { DaemonConnection } from '../daemon/daemon-connection';
import { findOpenDocument } from '../editor/paths';
import { type ReviewedHunk, reviewHunks } from '../text/hunk-decisions';
import { carryOver, countConflicts, hunksBetween, sameInEditor } from '../text/hunks';
import { contentVersion, loadContent, type ProposalContent } from './proposal-content';
import { CALL, proposalUri, type Side } from './proposal-uris';
import type { ReviewQueue } from './review-queue';

interface Owner {
  daemon: DaemonConnection;
  queue: ReviewQueue;
  /** The proposal calls this when its documents must be read again. */
  changed(proposal: Proposal): void;
}

function changedLines(before: string, after: string): string {
  return JSON.stringify(hunksBetween(before, after).map(({ removed, added }) => [removed, added]));
}

/** One file of a review, or its call, as this window shows it. */
export class Proposal {
  /** The editor gets this when it reads the right side. Unsaved typing is only in the document. */
  savedText: string;
  /** The editor reads a document again when this time rises. */
  modifiedAt = Date.now();
  /** This is when the changed lines last became different through no act of the person in this window. */
  revisedAt = 0;
  wasTypedInHere = false;
  hasEnded = false;
  /** This is the text of the document when it last agreed with the daemon. */
  private agreedText: string;
  private cachedHunks?: { inputs: string[]; hunks: ReviewedHunk[] };
  private readonly mutex = new Mutex();

  constructor(
    private readonly owner: Owner,
    readonly review: string,
    readonly path: string,
    public content: ProposalContent,
    private version: string,
  ) {
    this.savedText = this.agreedText = content.shared;
  }

  uri(side: Side): vscode.Uri {
    const { review, path, content } = this;
    return proposalUri(side === 'image' ? path : content.name, { review, path, side });
  }

  get unsavedDocument(): vscode.TextDocument | undefined {
    const document = findOpenDocument(this.uri('after'));
    return document?.isDirty ? document : undefined;
  }

  get isEdited(): boolean {
    return !sameInEditor(this.content.shared, this.content.proposed);
  }

  get hunks(): ReviewedHunk[] {
    const { before, proposed, shared } = this.content;
    const accepted = this.owner.queue.find(this.review)?.progress.acceptedHunks ?? [];
    const keys = accepted.filter(({ path }) => path === this.path).map(({ key }) => key);
    const inputs = [before, proposed, shared, keys.join()];
    if (!this.cachedHunks?.inputs.every((input, index) => input === inputs[index]))
      this.cachedHunks = { inputs, hunks: reviewHunks({ before, proposed, text: shared }, new Set(keys)) };
    return this.cachedHunks.hunks;
  }

  /** Says whether the text has more conflict markers than the file, or a proposal without conflicts, had anyway. */
  hasConflictMarkers(wasProposedWithConflicts: boolean): boolean {
    const { before, proposed, shared } = this.content;
    const expected = Math.max(
      countConflicts(before),
      wasProposedWithConflicts ? 0 : countConflicts(proposed),
    );
    return countConflicts(shared) > expected;
  }

  /** `edit` can make a further change, such as rejecting a hunk, once all typing has been sent. */
  synchronize(edit?: () => string): Promise<void> {
    return this.mutex.runExclusive(async () => {
      if (!this.owner.queue.find(this.review)) return;
      const { savedText } = this;
      await this.sendTyping();
      await this.reload();
      if (edit) await this.send(edit());
      await this.reload();
      // If the person saved meanwhile, that save starts another round, which must still find their text.
      if (savedText === this.savedText) await this.updateDocument();
    });
  }

  markChanged(): void {
    this.modifiedAt = Math.max(Date.now(), this.modifiedAt + 1);
    this.owner.changed(this);
  }

  private get localText(): string {
    return this.unsavedDocument?.getText() ?? this.savedText;
  }

  /** Returns the daemon's text with what was typed since the document last agreed with it. */
  private withTyping(local: string): string {
    const { shared } = this.content;
    if (sameInEditor(local, this.agreedText) || sameInEditor(local, shared)) return shared;
    return sameInEditor(this.agreedText, shared) ? local : carryOver(this.agreedText, local, shared);
  }

  private async sendTyping(): Promise<void> {
    const local = this.localText;
    const text = this.withTyping(local);
    if (!this.content.isEditable || sameInEditor(text, this.content.shared)) return;
    this.wasTypedInHere = true;
    await this.send(text);
    this.agreedText = local;
  }

  private async send(text: string): Promise<void> {
    const { review, path, content } = this;
    const edited = sameInEditor(text, content.proposed) ? null : text;
    await this.owner.queue.recordProgress(
      review,
      path === CALL
        ? { step: 'edit-call', text: edited }
        : { step: 'edit', path, text: edited, madeFrom: content.hash },
    );
    this.content = { ...content, shared: text };
    this.markChanged();
  }

  private async reload(): Promise<void> {
    const review = this.owner.queue.get(this.review);
    const version = contentVersion(review, this.path);
    const isListed = this.path === CALL || review.files.some(({ path }) => path === this.path);
    if (version === this.version || !isListed) return;
    const old = this.content;
    const fresh = await loadContent(this.owner.daemon, review, this.path);
    this.content = fresh;
    this.version = version;
    if (old.before === fresh.before && sameInEditor(old.shared, fresh.shared)) return;
    // A merge that only moves the changed lines gives the person nothing new to read.
    if (changedLines(old.before, old.shared) !== changedLines(fresh.before, fresh.shared))
      this.revisedAt = Date.now();
    this.markChanged();
  }

  /** The editor reads a saved document again by itself. An unsaved one has to be edited, between two keystrokes. */
  private async updateDocument(): Promise<void> {
    const { shared } = this.content;
    const unsaved = this.unsavedDocument;
    if (unsaved && sameInEditor(this.agreedText, shared)) return;
    if (!sameInEditor(this.localText, shared)) {
      this.savedText = shared;
      this.markChanged();
    }
    const document = findOpenDocument(this.uri('after'));
    if (!document || sameInEditor(document.getText(), shared)) this.agreedText = shared;
    else if (unsaved) {
      const edit = new vscode.WorkspaceEdit();
      const all = new vscode.Range(0, 0, unsaved.lineCount, 0);
      edit.replace(unsaved.uri, all, this.withTyping(unsaved.getText()).replace(/^\uFEFF/, ''));
      // The edit fails if the person typed meanwhile, and that typing starts another round.
      if (await vscode.workspace.applyEdit(edit)) this.agreedText = shared;
    }
  }
}
