import * as vscode from 'vscode';
import type { FileDiff, Review } from '../../server/protocol/reviews';
import { findOpenDocument, virtualUri } from '../editor/paths';
import { carryOver, countConflicts, sameInEditor } from '../text/hunks';
import { shownSides, textName, unseenChanges } from '../text/words';

export const PROPOSAL_SCHEME = 'airlock-proposal';
/** In place of a path: the call itself, that is, its command or arguments. */
export const CALL = '';

/** A review, or one file of it. Every review command takes one. */
export interface ReviewRef {
  review: string;
  path?: string;
}

export interface Proposal {
  name: string;
  before: string;
  after: string;
  /** False where the sides only describe a large or binary file, a link or a folder. */
  isText: boolean;
  editable: boolean;
  notes: string[];
}

/** What a person typed, and the proposal that they typed it over. */
export interface Typing {
  base: string;
  text: string;
}

export function fileProposal(review: Review, diff: FileDiff): Proposal {
  const { before, after, isText } = shownSides(diff);
  const editable = isText && diff.after !== null && !review.whole;
  return { name: textName(diff.path, isText), before, after, isText, editable, notes: unseenChanges(diff) };
}

export function callProposal({ editable, args, action, target }: Review): Proposal {
  const isCommand = editable === 'command' || (!editable && action === 'run');
  const [name, text] = isCommand ? ['command.sh', target] : ['arguments.json', JSON.stringify(args, null, 2)];
  return { name, before: text, after: text, isText: true, editable: editable !== null, notes: [] };
}

export function parseProposalUri(uri: vscode.Uri): (Required<ReviewRef> & { side: string }) | undefined {
  if (uri.scheme !== PROPOSAL_SCHEME || !uri.query) return undefined;
  const [review = '', side = '', ...path] = uri.query.split(':');
  return { review, side, path: path.join(':') };
}

/** False where the person typed meanwhile. */
export async function replaceText(document: vscode.TextDocument, text: string): Promise<boolean> {
  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), text);
  return vscode.workspace.applyEdit(edit);
}

/** One proposed text of a review, with whatever the person has made of it. */
export class Sheet {
  /** The right side as the editor last saved it. */
  saved: string;
  /** Tells the editor when to read each side again. */
  readonly modified = { before: Date.now(), after: Date.now() };
  decided = false;
  /** An earlier proposal, for as long as the open document is still based on it. */
  private behind: string | undefined;
  private catchingUp = false;

  constructor(
    readonly review: string,
    readonly path: string,
    public proposal: Proposal,
    earlier?: Typing,
  ) {
    this.saved = earlier ? carryOver(earlier.base, earlier.text, proposal.after) : proposal.after;
  }

  uri(side: 'before' | 'after'): vscode.Uri {
    return virtualUri(PROPOSAL_SCHEME, this.proposal.name, `${this.review}:${side}:${this.path}`);
  }

  /** Text that is typed and not saved exists only in the open document. */
  get unsavedDocument(): vscode.TextDocument | undefined {
    const document = findOpenDocument(this.uri('after'));
    return document?.isDirty ? document : undefined;
  }

  get text(): string {
    const typed = this.unsavedDocument?.getText();
    return typed === undefined ? this.saved : this.upToDate(typed);
  }

  get edited(): boolean {
    return !sameInEditor(this.text, this.proposal.after);
  }

  /** Whether it has more conflict markers than the file had anyway. */
  hasConflicts(proposedWithConflicts: boolean): boolean {
    const { before, after } = this.proposal;
    const innocent = Math.max(countConflicts(before), proposedWithConflicts ? 0 : countConflicts(after));
    return countConflicts(this.text) > innocent;
  }

  save(text: string): void {
    this.saved = this.upToDate(text);
    this.modified.after = Date.now();
  }

  /** Takes a newer proposal, and keeps the person's typing. Says whether there is anything new to see. */
  revise(proposal: Proposal): boolean {
    const { proposal: old, text, edited } = this;
    this.proposal = proposal;
    if (old.before === proposal.before && old.after === proposal.after) return false;
    this.saved = edited ? carryOver(old.after, text, proposal.after) : proposal.after;
    this.behind ??= old.after;
    this.modified.before = Date.now();
    // A file that is newer than its unsaved document could not be saved without a question.
    if (!this.unsavedDocument) this.modified.after = Date.now();
    return true;
  }

  /** The editor reads a saved document again by itself. An unsaved one is edited, between two keystrokes. */
  async catchUp(): Promise<void> {
    if (this.behind === undefined || this.catchingUp) return;
    this.catchingUp = true;
    try {
      for (let unsaved; (unsaved = this.unsavedDocument);) {
        const { version } = unsaved;
        const { proposal } = this;
        if (await replaceText(unsaved, this.text)) {
          this.behind = proposal === this.proposal ? undefined : proposal.after;
          if (this.behind === undefined) return;
        } else if (unsaved.version === version) return;
      }
      const shown = findOpenDocument(this.uri('after'))?.getText() ?? this.saved;
      if (sameInEditor(shown, this.saved)) this.behind = undefined;
    } finally {
      this.catchingUp = false;
    }
  }

  private upToDate(typed: string): string {
    return this.behind === undefined ? typed : carryOver(this.behind, typed, this.proposal.after);
  }
}
