// Replaces secrets in a stream of bytes. A table of hashes of each secret's first bytes rules out most places
// at once, and a binary search among the sorted secrets decides the rest. A secret may be split between two
// chunks, so an ending that could start one is held back until the next chunk comes.

import { Transform } from 'node:stream';

/** Gives what can be passed on so far. With `isLast`, nothing is held back for the next chunk. */
type Scrubber = (chunk: Buffer, isLast: boolean) => Buffer;

/** How many of a secret's first bytes are hashed for the quick test. */
const PROBED_BYTES = 8;
/** A person who types must see each key soon, though it could be the start of a secret. */
const ECHO_MS = 50;

// One byte is one character in latin1, so that output in any encoding passes unchanged.
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** Texts to replace, made ready once. The cost of a search hardly depends on how many there are. */
export class Replacements {
  private readonly byBytes: Map<string, string>;
  private readonly sorted: string[];
  private readonly longest: number;
  private readonly probed: number;
  /** Marks the hash of each secret's first bytes, so that most places are passed over at once. */
  private readonly starts: Uint8Array;

  constructor(replacements: Iterable<readonly [string, string]>) {
    this.byBytes = new Map([...replacements].map(([from, to]) => [asBytes(from), asBytes(to)]));
    this.byBytes.delete('');
    this.sorted = [...this.byBytes.keys()].sort();
    this.longest = this.sorted.reduce((most, { length }) => Math.max(most, length), 0);
    this.probed = this.sorted.reduce((least, { length }) => Math.min(least, length), PROBED_BYTES);
    this.starts = new Uint8Array(2 ** Math.ceil(Math.log2(1024 + this.sorted.length * 16)));
    for (const secret of this.sorted) this.starts[this.hash(secret, 0)] = 1;
  }

  get size(): number {
    return this.sorted.length;
  }

  /** The same replacements, for output that spells them another way. */
  spelled(spell: (text: string) => string): Replacements {
    const respell = (bytes: string): string => spell(Buffer.from(bytes, 'latin1').toString());
    return new Replacements([...this.byBytes].map(([from, to]) => [respell(from), respell(to)]));
  }

  /** Replaces the secrets that start before `limit`, and gives back what follows them. */
  apply(text: string, limit: number): { output: string; rest: string } {
    let output = '';
    let done = 0;
    for (let at = 0; at < limit && at + this.probed <= text.length; at++) {
      const secret = this.starts[this.hash(text, at)] && this.longestAt(text, at);
      if (!secret) continue;
      output += text.slice(done, at) + this.byBytes.get(secret);
      done = at + secret.length;
      at = done - 1;
    }
    const end = Math.max(done, limit);
    return { output: output + text.slice(done, end), rest: text.slice(end) };
  }

  /** Where the end of `text` could be the start of a secret, and so must wait for more. */
  undecidedFrom(text: string): number {
    for (let at = Math.max(0, text.length - this.longest); at < text.length; at++) {
      if (at + this.probed <= text.length && !this.starts[this.hash(text, at)]) continue;
      const tail = text.slice(at);
      if (this.sorted[this.countUpTo(tail)]?.startsWith(tail)) return at;
    }
    return text.length;
  }

  private hash(text: string, at: number): number {
    let hash = 0;
    for (let end = at + this.probed; at < end; at++) hash = (Math.imul(hash, 131) + text.charCodeAt(at)) | 0;
    return (hash ^ (hash >>> 15)) & (this.starts.length - 1);
  }

  private countUpTo(text: string): number {
    let [low, high] = [0, this.sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.sorted[middle] ?? '') <= text) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The secret that sorts just before a text either starts it, or shares more with it than any that does. */
  private longestAt(text: string, at: number): string | undefined {
    for (let start = text.slice(at, at + this.longest); start.length >= this.probed;) {
      const secret = this.sorted[this.countUpTo(start) - 1];
      if (secret === undefined || start.startsWith(secret)) return secret;
      let shared = 0;
      while (secret[shared] === start[shared]) shared++;
      start = start.slice(0, shared);
    }
    return undefined;
  }
}

/** Replaces each key of `replacements` by its value, also where one spans two chunks. */
export function scrubber(replacements: Map<string, string> | Replacements): Scrubber {
  const ready = replacements instanceof Replacements ? replacements : new Replacements(replacements);
  let heldBack = '';
  return (chunk, isLast) => {
    const text = heldBack + chunk.toString('latin1');
    const { output, rest } = ready.apply(text, isLast ? text.length : ready.undecidedFrom(text));
    heldBack = rest;
    return Buffer.from(output, 'latin1');
  };
}

/** A scrubber as a stream. With `echoes`, what it holds back is let go once the stream falls silent. */
export function scrub(replacements: Map<string, string> | Replacements, echoes = false): Transform {
  const pass = scrubber(replacements);
  let timer: NodeJS.Timeout | undefined;
  const releaseHeldBytes = (): void => {
    // The rest of a secret may be waiting behind a slow reader.
    if (stream.writableLength > 0 || stream.writableNeedDrain || stream.destroyed) return;
    stream.push(pass(Buffer.alloc(0), true));
  };
  const stream: Transform = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      clearTimeout(timer);
      if (echoes) timer = setTimeout(releaseHeldBytes, ECHO_MS);
      done(null, pass(chunk, false));
    },
    flush(done) {
      clearTimeout(timer);
      done(null, pass(Buffer.alloc(0), true));
    },
  });
  return stream;
}
