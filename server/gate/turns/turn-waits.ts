// After Esc, some agents leave their end-of-turn hook running, and then ignore its answer. A person's comments must
// not be lost in such an answer.
import { isSentByAirlock } from './turn-end';

/** One session's waits at the ends of its turns. */
export class TurnWaits {
  private turn = new AbortController();
  /** What a hook was last answered, until the agent shows by a call that it has heard that. */
  private unconfirmed: string[] = [];

  /** Aborts once the person has begun another turn. */
  get signal(): AbortSignal {
    return this.turn.signal;
  }

  answered(notes: string[]): void {
    this.unconfirmed = notes;
  }

  confirm(): void {
    this.unconfirmed = [];
  }

  /** Ends the earlier waits, and gives what the agent may never have heard. */
  prompted(text: string): string[] {
    if (isSentByAirlock(text)) return [];
    this.turn.abort();
    this.turn = new AbortController();
    return this.unconfirmed.splice(0);
  }
}
