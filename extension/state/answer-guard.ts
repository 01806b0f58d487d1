// When a review ends, another takes its place, perhaps under a finger that is already coming down. So for a moment
// after such a change, answers to the newcomer are refused.

/** This covers a double press, and the pause before a key that is held down starts to repeat. */
const SHORT_HOLD_MS = 750;
/** A person who did not end the last review needs this long to notice. A busy window can drop repeats for as long. */
const LONG_HOLD_MS = 1500;
/** A refused press extends the hold by this much. */
const EXTENSION_MS = 250;
/** This many presses in a row, each within the gap of the one before, come from a key that is held down. */
const REPEAT = { presses: 3, gapMs: 100 };
/** A key that is held down repeats within this time, even in a busy window. */
const QUIET_MS = 350;
/** The second half of a double click comes within this time. */
const DOUBLE_CLICK_MS = 500;

/** Tells an answer that was meant for a review from one that was meant for the review before it. */
export class AnswerGuard {
  private hold?: { review: string; until: number; timer: NodeJS.Timeout };
  private lastPressAt = 0;
  private presses = 0;
  private repeats = 0;
  private replacement?: string;
  private rowsMovedAt = 0;

  /** `released` is called when a review takes answers again. */
  constructor(private readonly released: () => void) {}

  /** Notes that this review has come into view in place of one that ended. */
  noteReplacement(id: string, wasExpected: boolean): void {
    this.holdUntil(id, Date.now() + (wasExpected && !this.isKeyHeld ? SHORT_HOLD_MS : LONG_HOLD_MS));
  }

  /** Notes that this review is about to open because the one before it was answered, however long that takes. */
  expectReplacement(id: string): void {
    this.replacement = id;
  }

  /** Notes that a row has left the list, so that the rows below it have moved up. */
  noteRowsMoved(): void {
    this.rowsMovedAt = Date.now();
  }

  holds(id: string): boolean {
    return this.hold?.review === id;
  }

  /** Notes an answer, and says whether it can have been meant for this review. */
  admits(id: string): boolean {
    const now = Date.now();
    const gap = now - this.lastPressAt;
    this.lastPressAt = now;
    this.presses++;
    if (gap < REPEAT.gapMs) this.repeats++;
    else if (!this.isKeyHeld || gap >= LONG_HOLD_MS) this.repeats = 0;
    if (this.hold?.review !== id) return true;
    this.holdUntil(id, Math.max(this.hold.until, now + (this.isKeyHeld ? LONG_HOLD_MS : EXTENSION_MS)));
    return false;
  }

  /**
   * The same for a key. The editor does not say when a key is let go, and a busy window can outlast any hold. So a
   * review that opened by itself takes only a press that has no other just before or after it.
   */
  async admitsKey(id: string): Promise<boolean> {
    const wasQuiet = Date.now() - this.lastPressAt >= QUIET_MS;
    if (!this.admits(id)) return false;
    if (this.replacement !== id) return true;
    const { presses } = this;
    await new Promise((resolve) => setTimeout(resolve, QUIET_MS));
    return wasQuiet && presses === this.presses;
  }

  admitsClickOnRow(): boolean {
    return Date.now() - this.rowsMovedAt >= DOUBLE_CLICK_MS;
  }

  dispose(): void {
    clearTimeout(this.hold?.timer);
  }

  private get isKeyHeld(): boolean {
    return this.repeats >= REPEAT.presses;
  }

  private holdUntil(review: string, until: number): void {
    clearTimeout(this.hold?.timer);
    const timer = setTimeout(() => {
      this.hold = undefined;
      this.released();
    }, until - Date.now());
    this.hold = { review, until, timer };
  }
}
