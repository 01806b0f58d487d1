import { LRUCache } from 'lru-cache';
import { scopesWithout } from '../protocol/words/review-display';
import type { ProgressStep, ReviewProgress } from '../protocol/review-progress';
import type { AnswerResult, Approval, EndedReview, FileDiff, Review } from '../protocol/reviews';
import { describeError, Refusal } from '../support/errors';
import { newId } from '../support/ids';
import { displayPath } from '../workspace/files/entries';
import { describeComments } from './comments';
import { Progress } from './progress';
import { follows, type Reviewer, Reviewers } from './reviewers';
import type { Declined, Subject, Approved } from './subject';

/** The most reviews for which a call waits. Shelved change sets do not count. */
const MAX_REVIEWS = 200;
const NO_REVIEWER =
  'no reviewer is attached. The user can open this folder in VS Code with the Airlock extension, or run `airlock review` in a terminal';

interface Waiting {
  id: string;
  subject: Subject;
  progress: Progress;
  revision: number;
  created: number;
  /** Set while an approval is being carried out, which nothing may then overtake. */
  claimed: boolean;
  shown: boolean;
  expiry?: NodeJS.Timeout;
  unattended?: NodeJS.Timeout;
  finish(answer: Approved | Declined): void;
}

function describeEnding(answer: Approved | Declined): EndedReview {
  const { byPerson } = answer;
  if ('choice' in answer)
    return {
      answer: 'approved',
      byPerson,
      why: byPerson ? 'it was approved' : 'a new grant or policy allows it',
    };
  const why = answer.isSentBack ? 'it was sent back' : 'it was denied';
  return { answer: answer.answer, byPerson, why: byPerson ? why : (answer.reason ?? 'it ended') };
}

/**
 * The one queue of reviews. Each gets exactly one answer: an approval first claims the review, and while that is
 * carried out no other answer, clock or withdrawal can end it.
 */
export class ReviewQueue {
  readonly reviewers = new Reviewers();
  private readonly waiting = new Map<string, Waiting>();
  private readonly endings = new LRUCache<string, EndedReview>({ max: 1000 });
  /**
   * By call, the work on a review that was not approved. It goes on in the review of the shelved change set. By draft
   * or session, the work on a turn's review that was replaced, which goes on in the next.
   */
  private readonly interrupted = new LRUCache<string, Progress>({
    max: MAX_REVIEWS,
    ttl: 60_000,
    ttlAutopurge: true,
  });

  constructor(private readonly changed: () => void) {}

  /** The number of reviews for which a call waits. */
  get size(): number {
    return this.entries(false).filter(({ subject }) => !subject.isPatient).length;
  }

  open(subject: Subject, id = newId('review')): Promise<Approved | Declined> {
    // Shelved change sets may be a person's only copy, so none gives way. Their store has its own cap.
    if (!subject.heading.kept && !subject.isPatient && this.size >= MAX_REVIEWS)
      throw new Refusal(`${MAX_REVIEWS} reviews are waiting already`);

    const progress = new Progress(subject.proposal, subject.heading.editable);
    const { kept, call, draft, turn, session } = subject.heading;
    const series = draft ?? (turn && session);
    const earlier = kept || series ? this.interrupted.get(series ?? call) : undefined;
    if (series) this.interrupted.delete(series);
    if (earlier) progress.inherit(earlier);

    return new Promise((resolve) => {
      const checkClocks = (): void => this.checkClocks(entry);
      const entry: Waiting = {
        id,
        subject,
        progress,
        revision: 1,
        created: Date.now(),
        claimed: false,
        shown: false,
        finish: (answer) => {
          clearTimeout(entry.expiry);
          clearTimeout(entry.unattended);
          subject.signal?.removeEventListener('abort', checkClocks);
          this.waiting.delete(id);
          this.endings.set(id, describeEnding(answer));
          if (!('choice' in answer) && !kept && progress.isBegun)
            this.interrupted.set(series && !answer.byPerson ? series : call, progress);
          this.changed();
          resolve(answer);
        },
      };
      this.waiting.set(id, entry);
      subject.signal?.addEventListener('abort', checkClocks);
      checkClocks();
      if (subject.isAnsweredByGrant && this.waiting.has(id))
        void this.answerIfDecided(entry).then(() => this.show(entry));
      else this.show(entry);
    });
  }

  list(viewer: Pick<Reviewer, 'repositories'>): Review[] {
    return [...this.waiting.values()]
      .filter(({ subject, shown }) => shown && follows(viewer, subject.repository))
      .map(({ id, revision, created, progress, subject: { heading, proposal, expires } }) => {
        const files = proposal.files(this.reviewers.isUnsaved).map((file) => progress.recount(file));
        const { summary } = progress;
        return {
          id,
          revision,
          ...heading,
          remember: scopesWithout({ ...heading, files }, summary.skipped),
          created: new Date(created).toISOString(),
          expires: new Date(expires).toISOString(),
          files,
          whole: proposal.whole,
          progress: summary,
        };
      });
  }

  diff(id: string, path: string): FileDiff {
    const { subject, progress } = this.unanswered(id);
    return { ...subject.proposal.diff(path), edited: progress.editedText(path) };
  }

  bytes(id: string, path: string, side: 'before' | 'after'): string | null {
    return this.unanswered(id).subject.proposal.bytes(path, side)?.toString('base64') ?? null;
  }

  endingOf(id: string): EndedReview | null {
    return this.endings.get(id) ?? null;
  }

  applyProgress(id: string, steps: ProgressStep[]): ReviewProgress {
    const { progress } = this.unanswered(id);
    try {
      for (const step of steps) progress.apply(step);
    } finally {
      this.changed();
    }
    return progress.summary;
  }

  async approve(approval: Approval): Promise<AnswerResult> {
    this.checkClocks(this.unanswered(approval.id));
    const entry = this.unanswered(approval.id);
    const { proposal, heading } = entry.subject;
    const changed = this.rebase(entry);
    if (approval.revision !== entry.revision) {
      const what = changed.length > 0 ? changed.join(', ') : 'a file';
      return { state: 'shown-again', why: `${what} changed on disk after you looked, and was merged in` };
    }
    const usesProgress = approval.progress !== undefined;
    if (usesProgress && approval.progress !== entry.progress.summary.version)
      return { state: 'shown-again', why: 'a file was skipped or edited in another window after you looked' };
    const amended = usesProgress ? entry.progress.addTo(approval) : approval;
    const choice = proposal.choose(amended);
    const unsaved = choice.changes.find(({ path }) => this.reviewers.isUnsaved(path));
    if (unsaved) {
      const name = displayPath(heading.workspace, unsaved.path);
      throw new Refusal(`${name} has unsaved changes in the editor: save them, and they will be merged in`);
    }
    const { command, args, remember, lasts, reason } = amended;
    const comments = this.commentsOf(entry);
    const remarks = comments ? `the user approved, with these comments:\n${comments}` : undefined;
    await this.claim(entry, { command, args, remember, lasts, reason, remarks, choice, byPerson: true });
    return { state: 'approved' };
  }

  deny(id: string, reason: string | undefined, revise?: boolean): AnswerResult {
    const entry = this.unanswered(id);
    const comments = this.commentsOf(entry);
    const isTurn = entry.subject.heading.turn !== undefined;
    const isSentBack = isTurn && (revise ?? comments !== '');
    // The agent of a turn that is taken back is not asked to do anything.
    const request = isSentBack
      ? 'Mend what these comments say:'
      : isTurn
        ? 'They left these comments:'
        : 'Mend what these comments say, then try again:';
    const parts = [reason?.trim(), comments && `${request}\n${comments}`];
    entry.finish({
      review: id,
      answer: 'denied',
      byPerson: true,
      reason: parts.filter(Boolean).join('\n') || null,
      ...(isSentBack && { isSentBack }),
    });
    return { state: isSentBack || revise ? 'sent-back' : 'denied' };
  }

  /** After a reviewer came or went, or saved a file. */
  reviewersChanged(): void {
    for (const entry of this.waiting.values()) this.checkClocks(entry);
    this.filesChanged();
    this.changed();
  }

  /**
   * Merges what has landed into the reviews that wait, so that the next approval is of what the person sees.
   * With `paths`, only their reviews are looked at, since a large review takes long to compare with the disk.
   */
  filesChanged(paths?: ReadonlySet<string>): void {
    this.eachUnclaimed((entry) => {
      if (!paths || entry.subject.proposal.proposed.some(({ path }) => paths.has(path))) this.rebase(entry);
    });
  }

  /** After a policy or a grant changed: what no longer needs a person is answered. */
  reconsider(): void {
    this.eachUnclaimed((entry) => void this.answerIfDecided(entry));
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
  private async answerIfDecided(entry: Waiting): Promise<void> {
    const { proposal } = entry.subject;
    try {
      const { effect, reason } = entry.subject.judge();
      if (effect === 'deny') return this.refuse(entry, 'denied', `the policy now denies it: ${reason}`);
      if (effect === 'ask') return;
      this.rebase(entry);
      // A merge is content that neither the agent nor a person has seen.
      if (
        entry.revision > 1 ||
        entry.progress.isBegun ||
        proposal.files(this.reviewers.isUnsaved).some((file) => file.unsaved || file.conflict)
      )
        return;
      const choice = proposal.choose();
      // A failure has either denied the review or left it for a person.
      await this.claim(entry, { choice, remember: [], byPerson: false }).catch(() => {});
    } catch (error) {
      this.refuse(entry, 'denied', describeError(error));
    }
  }

  private commentsOf({ progress }: Waiting): string {
    return describeComments(progress.summary.comments, (comment) => progress.textOn(comment));
  }

  private entries(shelved: boolean): Waiting[] {
    return [...this.waiting.values()].filter(({ subject }) => subject.heading.kept === shelved);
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
    if (entry && !entry.claimed) return entry;
    throw new Refusal(
      `${id} is not waiting: ${this.endings.get(id)?.why ?? 'it was answered, or has expired'}`,
    );
  }

  private rebase(entry: Waiting): string[] {
    const changed = entry.subject.proposal.rebase();
    if (changed.length > 0) {
      entry.revision++;
      entry.progress.followRebase(changed);
      this.changed();
    }
    return changed;
  }

  private async claim(entry: Waiting, answer: Omit<Approved, 'review' | 'expires'>): Promise<void> {
    const yes = { ...answer, review: entry.id, expires: new Date(entry.subject.expires).toISOString() };
    entry.claimed = true;
    try {
      await entry.subject.carryOut(yes);
      entry.finish(yes);
      this.filesChanged();
    } catch (error) {
      entry.claimed = false;
      if (error instanceof Refusal || entry.subject.heading.kept) this.checkClocks(entry);
      else this.refuse(entry, 'denied', describeError(error));
      throw error;
    }
  }

  private refuse(entry: Waiting, answer: Declined['answer'], reason: string): void {
    if (!entry.claimed) entry.finish({ review: entry.id, answer, byPerson: false, reason });
  }

  /** Ends the review if its time is up or its caller has left, and otherwise keeps its clocks running. */
  private checkClocks(entry: Waiting): void {
    const { signal, expires, repository, heading, isPatient } = entry.subject;
    if (signal?.aborted)
      return this.refuse(
        entry,
        'withdrawn',
        isPatient ? 'the work has changed since' : 'the agent stopped waiting',
      );
    if (isPatient) return;
    if (Date.now() >= expires)
      return this.refuse(entry, 'expired', 'the review expired before anybody answered');
    clearTimeout(entry.expiry);
    entry.expiry = setTimeout(() => this.checkClocks(entry), expires - Date.now()).unref();
    if (heading.kept || this.reviewers.attends(repository)) {
      clearTimeout(entry.unattended);
      entry.unattended = undefined;
      return;
    }
    entry.unattended ??= setTimeout(() => {
      entry.unattended = undefined;
      this.refuse(entry, 'expired', NO_REVIEWER);
    }, this.reviewers.patienceFor(repository));
  }
}
