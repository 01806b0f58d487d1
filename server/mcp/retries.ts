import { digestOf } from './messages';

const KEPT_MS = 10 * 60_000;
const MAX_KEPT = 100;

/** The id that Claude Code or Codex gives a call. */
export function agentCallId(meta: Record<string, unknown> | undefined): unknown {
  return meta?.['claudecode/toolUseId'] ?? meta?.callId;
}

/** What a connection remembers of its last calls, for a while. */
export class Recent<T> {
  private readonly kept = new Map<string, { value: T; expires: number }>();

  set(key: string, value: T): void {
    this.kept.set(key, { value, expires: Date.now() + KEPT_MS });
    for (const [old, { expires }] of this.kept)
      if (this.kept.size > MAX_KEPT || expires < Date.now()) this.kept.delete(old);
  }

  take(key: string): T | undefined {
    const entry = this.kept.get(key);
    this.kept.delete(key);
    return entry && entry.expires >= Date.now() ? entry.value : undefined;
  }
}

/** Answers a call that comes again, under its agent's own id for it, as it was answered the first time. */
export class Retries<Result> {
  private readonly recent = new Recent<Promise<{ result: Result; wasCancelled: boolean }>>();

  async once(
    meta: Record<string, unknown> | undefined,
    call: unknown,
    signal: AbortSignal,
    carryOut: () => Promise<Result>,
  ): Promise<Result> {
    const id = agentCallId(meta);
    if (id === undefined) return carryOut();
    const key = digestOf(id, call);
    const earlier = this.recent.take(key);
    const answer = (async () => {
      const first = await earlier;
      if (first && !first.wasCancelled) return first;
      const result = await carryOut();
      return { result, wasCancelled: signal.aborted };
    })();
    this.recent.set(key, answer);
    return (await answer).result;
  }
}
