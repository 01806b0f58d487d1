/** A timer cannot be set for longer than about 24 days. */
const LONGEST_WAIT_MS = 24 * 3_600_000;

/** Calls `passed` as each grant, pause or subagent with a review runs out. */
export class Expiries {
  private readonly expected = new Set<string>();

  constructor(private readonly passed: () => void) {}

  expect(time: string | null): void {
    if (time === null || this.expected.has(time)) return;
    this.expected.add(time);
    this.waitFor(time);
  }

  private waitFor(time: string): void {
    const onTimer = (): void => {
      if (Date.now() < Date.parse(time)) return this.waitFor(time);
      this.expected.delete(time);
      this.passed();
    };
    setTimeout(onTimer, Math.min(Date.parse(time) - Date.now(), LONGEST_WAIT_MS)).unref();
  }
}
