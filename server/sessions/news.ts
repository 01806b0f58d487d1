// News is what an agent has yet to hear about an earlier call, such as the late denial of a command's changes.
// It stays in its session until somebody puts it into an answer. A call that fails or is cancelled, or whose
// answer no model reads, therefore loses nothing: the next call finds the same news.

/** The news that waits for one caller. */
export interface UnheardNews {
  /**
   * Gives the texts and marks them as heard, so call it only for an answer that reaches the model. It gives nothing
   * where the caller has stopped waiting, or where another call has delivered them first.
   */
  deliver(): string[];
}

interface Item {
  /** The agent's id for the subagent that must hear it, or null for the agent itself. */
  holder: string | null;
  /** It is undefined until `known` has resolved. */
  text?: string;
  known?: Promise<unknown>;
}

export class NewsQueue {
  private readonly items = new Set<Item>();

  /** The holder's next call waits until the text is known. Returns a function that withdraws the news. */
  add(holder: string | null, text: string | Promise<string>): () => void {
    const item: Item = { holder };
    if (typeof text === 'string') item.text = text;
    else item.known = text.then((known) => (item.text = known));
    this.items.add(item);
    return () => this.items.delete(item);
  }

  /** Waits until all of the holder's news is known. `signal` aborts when its caller stops waiting. */
  async waitFor(holder: string | null, signal: AbortSignal | undefined): Promise<UnheardNews> {
    await Promise.all(this.itemsOf(holder).flatMap(({ known }) => known ?? []));
    signal?.throwIfAborted();
    return this.unheardBy(holder, signal);
  }

  unheardBy(holder: string | null, signal: AbortSignal | undefined): UnheardNews {
    return { deliver: () => (signal?.aborted ? [] : this.takeKnown(holder)) };
  }

  private itemsOf(holder: string | null): Item[] {
    return [...this.items].filter((item) => item.holder === holder);
  }

  private takeKnown(holder: string | null): string[] {
    const known = this.itemsOf(holder).filter(({ text }) => text !== undefined);
    for (const item of known) this.items.delete(item);
    return known.flatMap(({ text }) => text ?? []);
  }
}
