import { ask, whyNot } from '../ask';
import { Call } from '../call';
import type { Verdict } from '../../judge/judge';

/** What is asked about: a host and port, or one request where rules tell requests apart. */
export interface Topic {
  target: string;
  /** Whether a yes also holds for the command's later connections. */
  lasts: boolean;
}

interface Open {
  /** Null for a yes; otherwise why not. */
  answer: Promise<string | null>;
  waiting: number;
  withdrawal: AbortController;
}

/** One command's reviews of connections. All that wait for the same thing share one. */
export class ConnectionQuestions {
  private readonly questions = new Map<string, Open>();
  private unanswered = 0;
  /** Of the spells in which a review was open: the length of those that are over, and the start of the last. */
  private readonly spells = { total: 0, start: 0 };

  /** `opened` is told of each review. */
  constructor(
    private readonly call: Call,
    private readonly opened?: (review: string) => void,
  ) {}

  /** Milliseconds for which some connection has waited for a person. */
  waited(): number {
    return this.spells.total + (this.unanswered > 0 ? performance.now() - this.spells.start : 0);
  }

  /** Null for a yes; otherwise why not. `signal` aborts when this connection stops waiting. */
  async ask(
    topic: Topic,
    verdict: Verdict,
    judge: () => Verdict,
    signal: AbortSignal,
  ): Promise<string | null> {
    const key = JSON.stringify([topic.target, verdict.rule, verdict.source]);
    const known = this.questions.get(key);
    const question =
      known && !known.withdrawal.signal.aborted ? known : this.open(key, topic, verdict, judge);
    const leave = (): void => {
      if (--question.waiting === 0) question.withdrawal.abort();
    };
    question.waiting++;
    if (signal.aborted) leave();
    signal.addEventListener('abort', leave);
    try {
      return await question.answer;
    } finally {
      signal.removeEventListener('abort', leave);
    }
  }

  private open(key: string, { target, lasts }: Topic, verdict: Verdict, judge: () => Verdict): Open {
    const { services, session, request, id } = this.call;
    const withdrawal = new AbortController();
    // The same call, but it is the connections that wait.
    const call = new Call(
      services,
      session,
      { ...request, signal: withdrawal.signal, waiting: this.opened },
      id,
    );
    const forget = (): void => {
      if (this.questions.get(key) === question) this.questions.delete(key);
    };

    async function decide(): Promise<string | null> {
      const answer = await ask(call, {
        action: 'net',
        target,
        decision: verdict,
        scopes: [verdict.grantable ? verdict.grant : null],
        undo: `What is sent cannot be taken back.${lasts ? " A yes covers this command's other connections there." : ''}`,
        judge,
      });
      const isYes = 'choice' in answer;
      // A grant or a rule that answers for the person must be able to end. A no holds, so that retries ask nobody.
      const holds = isYes
        ? lasts && answer.byPerson && answer.remember.length === 0
        : answer.answer !== 'withdrawn' && (answer.byPerson || answer.answer === 'expired');
      if (!holds) forget();
      // Nothing is left to withdraw.
      question.waiting = Infinity;
      return isYes ? null : whyNot(answer);
    }

    const question: Open = { answer: decide(), waiting: 0, withdrawal };
    if (this.unanswered++ === 0) this.spells.start = performance.now();
    void question.answer.catch(forget).then(() => {
      if (--this.unanswered === 0) this.spells.total += performance.now() - this.spells.start;
    });
    this.questions.set(key, question);
    return question;
  }
}
