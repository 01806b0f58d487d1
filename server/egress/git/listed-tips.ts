// Reads along with a remote's answers to a fetch, to learn which commits its branches and tags name.

const HEADER_BYTES = 4;
const LISTED_TIP = /^([\da-f]{40}|[\da-f]{64}) (?:HEAD|refs\/(?:heads|tags)\/\S+)(?:[\s\0]|$)/;
/** A packet of a pack is long, and its first bytes show that it is no ref's line. */
const START_BYTES = 512;

/** Passes `answers` on unchanged, and calls `found` with each id that they list. */
export async function* watchingTips(
  answers: AsyncIterable<Buffer>,
  found: (id: string) => void,
): AsyncGenerator<Buffer> {
  // It becomes null where the packets end, as before a pack without bands, whose bytes could look like anything.
  let held: Buffer | null = Buffer.alloc(0);
  for await (const chunk of answers) {
    held &&= Buffer.concat([held, chunk]);
    while (held && held.length >= HEADER_BYTES) {
      const header: string = held.toString('latin1', 0, HEADER_BYTES);
      const length = Math.max(HEADER_BYTES, parseInt(header, 16));
      if (!/^[\da-f]{4}$/.test(header)) held = null;
      else if (held.length < length) break;
      else {
        const id = LISTED_TIP.exec(held.toString('latin1', HEADER_BYTES, Math.min(length, START_BYTES)))?.[1];
        if (id) found(id);
        held = held.subarray(length);
      }
    }
    yield chunk;
  }
}
