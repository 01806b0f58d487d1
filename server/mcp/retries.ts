import { LRUCache } from 'lru-cache';
import { digestOf } from './messages';

const REMEMBERED_MS = 10 * 60_000;
const MAX_REMEMBERED = 100;

/** What a connection remembers of its latest calls, for a while. */
export class CallMemory<Value extends {}> extends LRUCache<string, Value> {
  constructor() {
    super({ max: MAX_REMEMBERED, ttl: REMEMBERED_MS });
  }

  take(key: string): Value | undefined {
    const value = this.get(key);
    this.delete(key);
    return value;
  }
}

/** Answers a call that comes again, under its agent's own id for it, as it was answered the first time. */
export class Retries<Result> {
  private readonly recent = new CallMemory<Promise<{ result: Result; wasCancelled: boolean }>>();

  /** `idFields` are the fields of a request's `_meta` in which agents give their own id for a call. */
  constructor(private readonly idFields: readonly string[]) {}

  agentCallId(meta: Record<string, unknown> | undefined): unknown {
    return this.idFields.map((field) => meta?.[field] ?? undefined).find((id) => id !== undefined);
  }

  async once(
    meta: Record<string, unknown> | undefined,
    call: unknown,
    signal: AbortSignal,
    run: () => Promise<Result>,
  ): Promise<Result> {
    const id = this.agentCallId(meta);
    if (id === undefined) return run();
    const key = digestOf(id, call);
    const earlier = this.recent.take(key);
    const answer = (async () => {
      const first = await earlier;
      if (first && !first.wasCancelled) return first;
      const result = await run();
      return { result, wasCancelled: signal.aborted };
    })();
    this.recent.set(key, answer);
    return (await answer).result;
  }
}
