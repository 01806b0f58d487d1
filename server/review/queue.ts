import type { AnswerResult, Approval, FileDiff, Review } from '../protocol/reviews';
import { describeError, Refusal } from '../support/errors';
import { newId } from '../support/ids';
import { displayPath } from '../workspace/entries';
import { follows, type Reviewer, Reviewers } from './reviewers';
import type { No, Subject, Yes } from './subject';

/** How long a call waits for a reviewer to attach. */
const UNATTENDED_MS = 30_000;
/** Of the reviews for which a call waits. */
const MAX_REVIEWS = 200;
const NO_REVIEWER =
  'no reviewer is attached. The user can open this folder in VS Code with the Airlock extension, or run `airlock review` in a terminal';

interface Waiting {
  id: string;
  subject: Subject;
  revision: number;
  created: number;
  /** Set while an approval is being carried out, which nothing may then overtake. */
  claimed: boolean;
  shown: boolean;
  expiry?: NodeJS.Timeout;
  unattended?: NodeJS.Timeout;
  finish(answer: Yes | No): void;
}

/** The one queue of reviews. Each gets exactly one answer. */
export class ReviewQueue {
  readonly reviewers = new Reviewers();
  private readonly waiting = new Map<string, Waiting>();

  constructor(private readonly changed: () => void) {}

  /** The number for which a call waits. */
  get size(): number {
    return this.entries(false).length;
  }

  open(subject: Subject, id = newId('review')): Promise<Yes | No> {
    // Kept change sets may be a person's only copy, so none gives way. Their store has its own cap.
    if (!subject.heading.kept && this.size >= MAX_REVIEWS)
      throw new Refusal(`${MAX_REVIEWS} reviews are waiting already`);

    return new Promise((resolve) => {
      const keepTime = (): void => this.keepTime(entry);
      const entry: Waiting = {
        id,
        subject,
        revision: 1,
        created: Date.now(),
        claimed: false,
        shown: false,
        finish: (answer) => {
          clearTimeout(entry.expiry);
          clearTimeout(entry.unattended);
          subject.signal?.removeEventListener('abort', keepTime);
          this.waiting.delete(id);
          this.changed();
          resolve(answer);
        },
      };
      this.waiting.set(id, entry);
      subject.signal?.addEventListener('abort', keepTime);
      keepTime();
      if (subject.spared && this.waiting.has(id)) void this.settle(entry).then(() => this.show(entry));
      else this.show(entry);
    });
  }

  list(viewer: Pick<Reviewer, 'repositories'>): Review[] {
    return [...this.waiting.values()]
      .filter(({ subject, shown }) => shown && follows(viewer, subject.repository))
      .map(({ id, revision, created, subject: { heading, proposal, expires } }) => ({
        id,
        revision,
        ...heading,
        created: new Date(created).toISOString(),
        expires: new Date(expires).toISOString(),
        files: proposal.files(this.reviewers.isUnsaved),
        whole: proposal.whole,
      }));
  }

  diff(id: string, path: string): FileDiff {
    return this.unanswered(id).subject.proposal.diff(path);
  }

  async approve({ id, revision, replace, skip, ...rest }: Approval): Promise<AnswerResult> {
    this.keepTime(this.unanswered(id));
    const entry = this.unanswered(id);
    const { proposal, heading } = entry.subject;
    const changed = this.rebase(entry);
    if (revision !== entry.revision) {
      const what = changed.length > 0 ? changed.join(', ') : 'a file';
      return { state: 'shown-again', why: `${what} changed on disk after you looked, and was merged in` };
    }
    const choice = proposal.choose({ replace, skip });
    const unsaved = choice.changes.find(({ path }) => this.reviewers.isUnsaved(path));
    if (unsaved) {
      const name = displayPath(heading.workspace, unsaved.path);
      throw new Refusal(`${name} has unsaved changes in the editor: save them, and they will be merged in`);
    }
    await this.claim(entry, { ...rest, choice, byPerson: true });
    return { state: 'approved' };
  }

  deny(id: string, reason: string | undefined): AnswerResult {
    this.unanswered(id).finish({
      review: id,
      answer: 'denied',
      byPerson: true,
      reason: reason?.trim() || null,
    });
    return { state: 'denied' };
  }

  /** After a reviewer came or went, or saved a file. */
  reviewersChanged(): void {
    for (const entry of this.waiting.values()) this.keepTime(entry);
    this.eachUnclaimed((entry) => void this.rebase(entry));
    this.changed();
  }

  /** After a policy or a grant changed: what no longer needs a person is answered. */
  reconsider(): void {
    this.eachUnclaimed((entry) => void this.settle(entry));
  }

  /** Withdraws every review for which a call waits. */
  withdrawAll(reason: string): void {
    for (const entry of this.entries(false)) this.refuse(entry, 'withdrawn', reason);
  }

  private show(entry: Waiting): void {
    if (!this.waiting.has(entry.id)) return;
    entry.shown = true;
    this.changed();
    entry.subject.shown?.();
  }

  /** Answers a review that needs no person. */
  private async settle(entry: Waiting): Promise<void> {
    const { proposal } = entry.subject;
    try {
      const { effect, reason } = entry.subject.judge();
      if (effect === 'deny') return this.refuse(entry, 'denied', `the policy now denies it: ${reason}`);
      if (effect === 'ask') return;
      this.rebase(entry);
      // A merge is content that neither the agent nor a person has seen.
      if (
        entry.revision > 1 ||
        proposal.files(this.reviewers.isUnsaved).some((file) => file.unsaved || file.conflict)
      )
        return;
      const choice = proposal.choose({ replace: [], skip: [] });
      // A failure has either denied the review or left it for a person.
      await this.claim(entry, { choice, remember: [], byPerson: false }).catch(() => {});
    } catch (error) {
      this.refuse(entry, 'denied', describeError(error));
    }
  }

  private entries(kept: boolean): Waiting[] {
    return [...this.waiting.values()].filter(({ subject }) => subject.heading.kept === kept);
  }

  private eachUnclaimed(visit: (entry: Waiting) => void): void {
    for (const entry of this.entries(false)) {
      try {
        if (!entry.claimed) visit(entry);
      } catch (error) {
        this.refuse(entry, 'denied', describeError(error));
      }
    }
  }

  private unanswered(id: string): Waiting {
    const entry = this.waiting.get(id);
    if (!entry || entry.claimed) throw new Refusal(`${id} is not waiting: it was answered, or has expired`);
    return entry;
  }

  private rebase(entry: Waiting): string[] {
    const changed = entry.subject.proposal.rebase();
    if (changed.length > 0) {
      entry.revision++;
      this.changed();
    }
    return changed;
  }

  private async claim(entry: Waiting, answer: Omit<Yes, 'review' | 'expires'>): Promise<void> {
    const yes = { ...answer, review: entry.id, expires: new Date(entry.subject.expires).toISOString() };
    entry.claimed = true;
    try {
      await entry.subject.carryOut(yes);
      entry.finish(yes);
    } catch (error) {
      entry.claimed = false;
      if (error instanceof Refusal || entry.subject.heading.kept) this.keepTime(entry);
      else this.refuse(entry, 'denied', describeError(error));
      throw error;
    }
  }

  private refuse(entry: Waiting, answer: No['answer'], reason: string): void {
    if (!entry.claimed) entry.finish({ review: entry.id, answer, byPerson: false, reason });
  }

  /** Ends the review if its time is up or its caller has left, and otherwise keeps its clocks running. */
  private keepTime(entry: Waiting): void {
    const { signal, expires, repository, heading } = entry.subject;
    if (signal?.aborted) return this.refuse(entry, 'withdrawn', 'the agent stopped waiting');
    if (Date.now() >= expires)
      return this.refuse(entry, 'expired', 'the review expired before anybody answered');
    clearTimeout(entry.expiry);
    entry.expiry = setTimeout(() => this.keepTime(entry), expires - Date.now()).unref();
    if (heading.kept || this.reviewers.attends(repository)) {
      clearTimeout(entry.unattended);
      entry.unattended = undefined;
      return;
    }
    entry.unattended ??= setTimeout(() => {
      entry.unattended = undefined;
      this.refuse(entry, 'expired', NO_REVIEWER);
    }, UNATTENDED_MS);
  }
}
