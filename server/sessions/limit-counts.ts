const WINDOW_MS = { min: 60_000, hour: 3_600_000 };

/** How often a session has used each rule that has a `limit`. A rule is known by its key. */
export class LimitCounts {
  /** `times` holds the uses of the last hour, oldest first. */
  private readonly byRule = new Map<string, { total: number; times: number[] }>();

  /** Counts one use for each key. Returns a function that takes them back, for a call that did not go ahead. */
  add(keys: string[]): () => void {
    const now = Date.now();
    const counts = keys.map((key) => {
      const count = this.byRule.get(key) ?? { total: 0, times: [] };
      count.total++;
      count.times.push(now);
      while ((count.times[0] ?? now) < now - WINDOW_MS.hour) count.times.shift();
      this.byRule.set(key, count);
      return count;
    });
    return () => {
      for (const count of counts) {
        count.total--;
        const at = count.times.lastIndexOf(now);
        if (at >= 0) count.times.splice(at, 1);
      }
    };
  }

  used(key: string, per: 'min' | 'hour' | 'session'): number {
    const count = this.byRule.get(key);
    if (!count || per === 'session') return count?.total ?? 0;
    const since = Date.now() - WINDOW_MS[per];
    return count.times.length - 1 - count.times.findLastIndex((time) => time <= since);
  }
}
