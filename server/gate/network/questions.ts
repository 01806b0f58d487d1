// A command may open hundreds of connections to one host at once. All that wait for the same answer share one
// review, which is withdrawn when the last of them gives up. Some answers also hold for later connections.
import type { Verdict } from '../../judge/judge';
import type { Declined, Approved } from '../../review/subject';
import type { Call } from '../call';

/** What is asked about: a host and port, or one request where rules tell requests apart. */
export interface Topic {
  target: string;
  coversLaterConnections: boolean;
}

type OpenReview = (asker: Call) => Promise<Approved | Declined>;

interface SharedReview {
  answer: Promise<Approved | Declined>;
  /** How many connections wait for it. */
  waiting: number;
  isAnswered: boolean;
  withdrawal: AbortController;
}

/** A grant or a rule that answers for the person must be able to end. A denial holds, so that retries ask nobody. */
function holdsForLater(answer: Approved | Declined, { coversLaterConnections }: Topic): boolean {
  if ('choice' in answer) return coversLaterConnections && answer.byPerson && answer.remember.length === 0;
  return answer.answer !== 'withdrawn' && (answer.byPerson || answer.answer === 'expired');
}

/** One command's reviews of connections. */
export class ConnectionQuestions {
  private readonly reviews = new Map<string, SharedReview>();
  private unanswered = 0;
  /** The length of the finished stretches of time in which some review was open, and the start of the latest. */
  private readonly waits = { total: 0, start: 0 };

  /** `opened` is called as each review opens. */
  constructor(
    private readonly call: Call,
    private readonly opened?: (review: string) => void,
  ) {}

  /** Milliseconds for which some connection has waited for a person. */
  waited(): number {
    return this.waits.total + (this.unanswered > 0 ? performance.now() - this.waits.start : 0);
  }

  /** Joins the review of this topic, or opens it. `signal` aborts when this connection stops waiting. */
  async ask(
    topic: Topic,
    verdict: Verdict,
    open: OpenReview,
    signal: AbortSignal,
  ): Promise<Approved | Declined> {
    const key = JSON.stringify([topic.target, verdict.rule, verdict.source]);
    const known = this.reviews.get(key);
    const review = known && !known.withdrawal.signal.aborted ? known : this.start(key, topic, open);
    const leave = (): void => {
      if (--review.waiting === 0 && !review.isAnswered) review.withdrawal.abort();
    };
    review.waiting++;
    if (signal.aborted) leave();
    signal.addEventListener('abort', leave);
    try {
      return await review.answer;
    } finally {
      signal.removeEventListener('abort', leave);
    }
  }

  /** Runs an admission that shares no review. As for a connection, the wait is not the command's own time. */
  during<Result>(signal: AbortSignal, admit: (asker: Call) => Promise<Result>): Promise<Result> {
    const admission = admit(this.call.with({ signal, waiting: this.opened }));
    this.countAsWaiting(admission.catch(() => {}));
    return admission;
  }

  private countAsWaiting(answer: Promise<unknown>): void {
    if (this.unanswered++ === 0) this.waits.start = performance.now();
    void answer.then(() => {
      if (--this.unanswered === 0) this.waits.total += performance.now() - this.waits.start;
    });
  }

  private start(key: string, topic: Topic, open: OpenReview): SharedReview {
    const withdrawal = new AbortController();
    const forget = (): void => {
      if (this.reviews.get(key) === review) this.reviews.delete(key);
    };
    // It is the command's call that is asked about, but its connections are the ones that wait.
    const answer = open(this.call.with({ signal: withdrawal.signal, waiting: this.opened })).then((given) => {
      review.isAnswered = true;
      if (!holdsForLater(given, topic)) forget();
      return given;
    });
    const review: SharedReview = { answer, waiting: 0, isAnswered: false, withdrawal };
    this.countAsWaiting(answer.catch(forget));
    this.reviews.set(key, review);
    return review;
  }
}
