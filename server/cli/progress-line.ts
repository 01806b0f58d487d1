/** A line on a terminal that says what Airlock is busy with. It is rewritten in place, and leaves nothing behind. */
export class ProgressLine {
  private isShown = false;

  /** Null takes the line away, which must be done before anything else is printed. */
  show(text: string | null): void {
    const terminal = process.stderr;
    if (!terminal.isTTY || process.env.TERM === 'dumb' || (text === null && !this.isShown)) return;
    this.isShown = text !== null;
    terminal.cursorTo(0);
    // A line that wrapped could not be rewritten.
    if (text !== null) terminal.write(`Airlock: ${text}`.slice(0, (terminal.columns || 80) - 1));
    terminal.clearLine(1);
  }
}
