import type { Gate } from '../gate/gate';
import { ABANDONED_AFTER_MS } from '../sessions/sessions';
import { logError } from '../support/log';

const IDLE_MS = 30 * 60_000;

/** Decides when the daemon exits: when told to, or when nobody has needed it for a while. */
export class Lifetime {
  /** Resolves when the daemon should exit. */
  readonly over: Promise<void>;
  private end!: () => void;
  private calls = 0;
  private clients = 0;
  private stopsWhenIdle = false;
  private readonly timer = setTimeout(() => void this.idle(), IDLE_MS);

  constructor(private readonly gate: Gate) {
    this.over = new Promise((resolve) => (this.end = resolve));
  }

  /** The number of calls and reviews in progress. */
  get waiting(): number {
    return Math.max(this.calls, this.gate.services.reviews.size);
  }

  /** Keeps the daemon running for a call or a client, until the function that it returns is called. */
  keepAliveFor(kind: 'calls' | 'clients'): () => void {
    this[kind]++;
    return () => {
      this[kind]--;
      this.timer.refresh();
      if (this.stopsWhenIdle) this.stop(true);
    };
  }

  stop(whenIdle: boolean): void {
    this.stopsWhenIdle = true;
    // The end waits one turn of the event loop, so that whoever asked for it gets a reply.
    if (!whenIdle || this.waiting === 0) setImmediate(this.end);
  }

  private async idle(): Promise<void> {
    const { sessions } = this.gate.services;
    for (const session of sessions.all) {
      const hasOwnEnd = session.state.expires !== null || sessions.bindingOf(session).agent !== undefined;
      if (this.calls > 0 || hasOwnEnd || session.lastActive > Date.now() - ABANDONED_AFTER_MS) continue;
      await this.gate.end(session, 'its agent went silent').catch((error: unknown) => logError(error));
    }
    // Sessions end with the daemon, and so do their grants and the servers in their sandboxes.
    const needed = this.waiting + this.clients > 0 || sessions.all.some(({ halt }) => !halt);
    if (needed) this.timer.refresh();
    else this.end();
  }
}
