// An editor reports a save only after the file is written. A command that ends in between would be blamed for it, so
// editors also announce each save, and the judging of a changed file waits for its report.

/** A save that fails is never reported, and must not hold a command up for longer than this. */
const PATIENCE_MS = 5000;

export class SavesUnderWay {
  private readonly saves = new Map<string, { ended: Promise<void>; end: () => void }>();

  begin(path: string): void {
    this.end(path);
    const timer = setTimeout(() => this.end(path), PATIENCE_MS).unref();
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => (end = resolve)).then(() => clearTimeout(timer));
    this.saves.set(path, { ended, end });
  }

  end(path: string): void {
    this.saves.get(path)?.end();
    this.saves.delete(path);
  }

  /** Waits until none of these files has a save that is announced and not yet reported. */
  async reported(files: { path: string }[]): Promise<void> {
    if (this.saves.size > 0)
      await Promise.all(files.flatMap(({ path }) => this.saves.get(path)?.ended ?? []));
  }
}
