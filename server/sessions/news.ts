// News is what an agent has yet to hear about an earlier call, such as the late denial of a command's changes.
// It stays in its session until somebody puts it into an answer. A call that fails or is cancelled, or whose
// answer no model reads, therefore loses nothing: the next call finds the same news.

/** The news that was waiting for one call. */
export interface UnheardNews {
  /**
   * Gives the texts and marks them as heard, so call it only for an answer that reaches the model. It gives nothing
   * where the caller has stopped waiting, or where another call has delivered them first.
   */
  deliver(): string[];
}

export const NO_NEWS: UnheardNews = { deliver: () => [] };

interface Item {
  /** The agent's id for the subagent that must hear it, or null for the agent itself. */
  holder: string | null;
  text: Promise<string>;
}

export class NewsQueue {
  private readonly items = new Set<Item>();

  /** The holder's next call waits until the text is known. Returns a function that withdraws the news. */
  add(holder: string | null, text: string | Promise<string>): () => void {
    const item = { holder, text: Promise.resolve(text) };
    this.items.add(item);
    return () => this.items.delete(item);
  }

  /** Waits until all of the holder's news is known. `signal` aborts when its caller stops waiting. */
  async waitFor(holder: string | null, signal: AbortSignal | undefined): Promise<UnheardNews> {
    const waiting = [...this.items].filter((item) => item.holder === holder);
    const known = await Promise.all(waiting.map(async (item) => ({ item, text: await item.text })));
    signal?.throwIfAborted();
    return {
      deliver: () =>
        signal?.aborted ? [] : known.filter(({ item }) => this.items.delete(item)).map(({ text }) => text),
    };
  }
}
