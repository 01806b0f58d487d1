import type { ProgressStep, ReviewComment, ReviewProgress } from '../protocol/review-progress';
import {
  approval as approvalSchema,
  type Approval,
  type LineCounts,
  type Review,
  type ReviewFile,
} from '../protocol/reviews';
import { Refusal } from '../support/errors';
import { sha256 } from '../support/ids';
import { mergeText, restoreEndings } from '../workspace/files/text-edits';
import { countLines } from './line-counts';
import { followLines } from './moved-lines';
import type { Proposal } from './proposal';

const MAX_COMMENTS = 200;
const MAX_ACCEPTED_HUNKS = 10_000;
const MAX_EDITED_LENGTH = 4 * 1024 * 1024;

interface Edit {
  /** Exactly what would land, with the file's own line endings and byte-order mark. */
  text: string;
  hash: string;
  /** The proposed text that it was made from. */
  base: string;
  lines?: LineCounts;
}

function toggle(set: Set<string>, member: string, isIn: boolean): void {
  if (isIn) set.add(member);
  else set.delete(member);
}

/** A person's skips, edits, marks and comments on one review, until they answer it. */
export class Progress {
  private version = 0;
  private readonly skipped = new Set<string>();
  /** By path, the hash of the new side that the person viewed. */
  private readonly viewed = new Map<string, string | undefined>();
  private readonly edits = new Map<string, Edit>();
  private readonly acceptedHunks = new Map<string, { path: string; key: string }>();
  private readonly comments = new Map<string, ReviewComment>();
  /** By a comment's id: the text in which its lines are counted. */
  private readonly commentedTexts = new Map<string, string | null>();
  private editedCall: string | null = null;

  constructor(
    private readonly proposal: Proposal,
    private readonly editable: Review['editable'],
  ) {}

  get summary(): ReviewProgress {
    return {
      version: this.version,
      skipped: [...this.skipped],
      viewed: [...this.viewed.keys()],
      edited: [...this.edits].map(([path, { hash }]) => ({ path, hash })),
      editedCall: this.editedCall,
      acceptedHunks: [...this.acceptedHunks.values()],
      comments: [...this.comments.values()],
    };
  }

  /** Whether the person has begun to change it, so that nothing but their own answer should land it. */
  get isBegun(): boolean {
    return this.skipped.size + this.edits.size + this.comments.size > 0 || this.editedCall !== null;
  }

  editedText(path: string): string | undefined {
    return this.edits.get(path)?.text;
  }

  /** One side of a file, as the person now sees it. */
  textOn({ path, side }: Pick<ReviewComment, 'path' | 'side'>): string | null {
    const edited = side === 'after' ? this.editedText(path) : undefined;
    return edited ?? this.proposal.diff(path)[side]?.text ?? null;
  }

  apply(step: ProgressStep): void {
    if (step.step === 'uncomment') {
      this.commentedTexts.delete(step.id);
      return void this.comments.delete(step.id);
    }
    if (step.step === 'edit-call') return this.editCall(step.text);
    this.proposal.requireFile(step.step === 'comment' ? step.comment.path : step.path);
    switch (step.step) {
      case 'view':
        return this.view(step.path, step.viewed);
      case 'skip':
        this.proposal.requireDivisible();
        this.version++;
        return toggle(this.skipped, step.path, step.skipped);
      case 'edit':
        this.edit(step.path, step.text, step.madeFrom);
        return this.moveComments(step.path);
      case 'accept-hunk':
        return this.acceptHunk(step.path, step.key, step.accepted);
      case 'comment':
        if (this.comments.size >= MAX_COMMENTS && !this.comments.has(step.comment.id))
          throw new Refusal(`a review takes at most ${MAX_COMMENTS} comments`);
        this.storeComment(step.comment);
    }
  }

  /** These files were merged with what changed on disk, so the person's own text is merged with that too. */
  followRebase(paths: string[]): void {
    for (const path of paths) {
      this.viewed.delete(path);
      const edit = this.edits.get(path);
      if (edit) this.storeEdit(path, edit.text, edit.base);
      this.moveComments(path);
    }
  }

  /** Takes over the work on a review that ended with no approval, for those of its files that this one has. */
  inherit(earlier: Progress): void {
    const has = (path: string): boolean => this.proposal.hasFile(path);
    for (const path of earlier.skipped) if (has(path)) this.skipped.add(path);
    // The next review of a draft may show other content.
    for (const [path, hash] of earlier.viewed)
      if (has(path) && hash === this.hashOf(path)) this.view(path, true);
    for (const [path, { text, base }] of earlier.edits) if (has(path)) this.storeEdit(path, text, base);
    for (const comment of earlier.comments.values()) {
      if (!has(comment.path)) continue;
      this.comments.set(comment.id, comment);
      this.commentedTexts.set(comment.id, earlier.commentedTexts.get(comment.id) ?? null);
    }
    for (const path of new Set([...this.comments.values()].map((comment) => comment.path)))
      this.moveComments(path);
  }

  /** Adds the skips and edits to an approval. What the approval itself says of a file comes first. */
  addTo(approval: Approval): Approval {
    const { replace, skip, overwrite } = approval;
    const named = new Set([...replace.map(({ path }) => path), ...skip, ...overwrite]);
    const edits = [...this.edits].filter(([path]) => !named.has(path) && !this.skipped.has(path));
    return {
      ...approval,
      ...((approval.command ?? approval.args) === undefined && this.callAmendment()),
      skip: [...skip, ...[...this.skipped].filter((path) => !named.has(path))],
      replace: replace.concat(
        edits.map(([path, { text }]) => ({
          path,
          content: { base64: Buffer.from(text).toString('base64') },
        })),
      ),
    };
  }

  private hashOf(path: string): string | undefined {
    return this.proposal.diff(path).after?.hash;
  }

  private view(path: string, isViewed: boolean): void {
    if (isViewed) this.viewed.set(path, this.hashOf(path));
    else this.viewed.delete(path);
  }

  private storeComment(comment: ReviewComment): void {
    this.comments.set(comment.id, comment);
    this.commentedTexts.set(comment.id, this.textOn(comment));
  }

  /** A comment stays with its line when lines above it come or go. */
  private moveComments(path: string): void {
    for (const comment of this.comments.values()) {
      if (comment.path !== path || !this.proposal.hasFile(path)) continue;
      const [old, fresh] = [this.commentedTexts.get(comment.id), this.textOn(comment)];
      if (!old || !fresh || old === fresh) continue;
      const follow = followLines(old, fresh);
      const { line, endLine } = comment;
      this.storeComment({ ...comment, line: follow(line), ...(endLine && { endLine: follow(endLine) }) });
    }
  }

  /** Gives a file that the person has edited the line counts of what would now land. */
  recount(file: ReviewFile): ReviewFile {
    const edit = this.edits.get(file.path);
    if (!edit || !file.lines) return file;
    const before = (): string => this.textOn({ path: file.renamedFrom ?? file.path, side: 'before' }) ?? '';
    return { ...file, lines: (edit.lines ??= countLines(before(), edit.text)) };
  }

  private callAmendment(): Pick<Approval, 'command' | 'args'> {
    if (this.editedCall === null) return {};
    if (this.editable === 'command') return { command: this.editedCall.trimEnd() };
    try {
      return { args: approvalSchema.shape.args.parse(JSON.parse(this.editedCall)) };
    } catch {
      throw new Refusal('the edited arguments are not a JSON object');
    }
  }

  private editCall(text: string | null): void {
    if (!this.editable) throw new Refusal('this review has no command or arguments to edit');
    if (text !== null && text.length > MAX_EDITED_LENGTH)
      throw new Refusal('the edited call is too large for a review');
    if (text !== this.editedCall) this.version++;
    this.editedCall = text;
  }

  private edit(path: string, typed: string | null, madeFrom: string): void {
    this.proposal.requireDivisible();
    if (typed === null) {
      if (this.edits.delete(path)) this.version++;
      return;
    }
    if (typed.length > MAX_EDITED_LENGTH)
      throw new Refusal(`the new text of ${path} is too large for a review`);
    const base = this.proposal.proposedText(path, madeFrom);
    if (base === null) throw new Refusal(`${path} is not text that can be edited in this review`);
    this.storeEdit(path, restoreEndings(typed, base), base);
  }

  private storeEdit(path: string, typed: string, madeFrom: string): void {
    const base = this.proposal.proposedText(path) ?? madeFrom;
    const { text } = mergeText(madeFrom, base, typed);
    if (text !== (this.editedText(path) ?? base)) this.version++;
    if (text === base) this.edits.delete(path);
    else this.edits.set(path, { text, hash: sha256(text), base });
  }

  private acceptHunk(path: string, key: string, accepted: boolean): void {
    const name = JSON.stringify([path, key]);
    if (!accepted) this.acceptedHunks.delete(name);
    else if (this.acceptedHunks.size < MAX_ACCEPTED_HUNKS) this.acceptedHunks.set(name, { path, key });
    else throw new Refusal(`a review remembers at most ${MAX_ACCEPTED_HUNKS} accepted hunks`);
  }
}
