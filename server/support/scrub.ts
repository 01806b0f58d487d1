import { Transform } from 'node:stream';

/** Gives what can be passed on so far. With `isLast`, nothing is held back for the next chunk. */
type Scrubber = (chunk: Buffer, isLast: boolean) => Buffer;

/** Replaces each key of `replacements` by its value, also where one spans two chunks. */
export function scrubber(replacements: Map<string, string>): Scrubber {
  // One byte is one character in latin1, so that output in any encoding passes unchanged.
  const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
  const byBytes = new Map([...replacements].map(([from, to]) => [asBytes(from), asBytes(to)]));
  const secrets = [...byBytes.keys()].filter(Boolean).sort((a, b) => b.length - a.length);
  const pattern = new RegExp(
    secrets.map((secret) => secret.replace(/[^\w]/g, '\\$&')).join('|') || '(?!)',
    'g',
  );
  let held = '';

  /** Where the end of `text` could be the start of a secret, and so must wait for more. */
  function undecidedFrom(text: string): number {
    for (let at = Math.max(0, text.length - (secrets[0]?.length ?? 0)); at < text.length; at++) {
      const tail = text.slice(at);
      if (secrets.some((secret) => secret.length > tail.length && secret.startsWith(tail))) return at;
    }
    return text.length;
  }

  function release(text: string, limit: number): Buffer {
    let output = '';
    let done = 0;
    for (const { 0: secret, index } of text.matchAll(pattern)) {
      if (index >= limit) break;
      output += text.slice(done, index) + byBytes.get(secret);
      done = index + secret.length;
    }
    const end = Math.max(done, limit);
    held = text.slice(end);
    return Buffer.from(output + text.slice(done, end), 'latin1');
  }

  return (chunk, isLast) => {
    const text = held + chunk.toString('latin1');
    return release(text, isLast ? text.length : undecidedFrom(text));
  };
}

/** A scrubber as a stream. */
export function scrub(replacements: Map<string, string>): Transform {
  const pass = scrubber(replacements);
  return new Transform({
    transform: (chunk: Buffer, _encoding, done) => done(null, pass(chunk, false)),
    flush: (done) => done(null, pass(Buffer.alloc(0), true)),
  });
}
