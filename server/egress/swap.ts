// A command holds only placeholders for its secrets. The proxy puts the real values into a request to a host
// that may have them, and replaces them with the placeholders again in the response, in each of their usual
// encodings.

import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { scrub } from '../support/scrub';
import { scrubFrames } from './websocket-frames';
import { type Secret, ConnectionDenial } from './gatekeeper';
import { inJson } from '../support/text';

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** What a text's Base64 is sure to hold, when `offset` bytes of something else come first and more may follow. */
function withinBase64(text: string, offset: number): string {
  const encoded = base64(' '.repeat(offset) + text);
  return encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + Buffer.byteLength(text)) * 4) / 3));
}

const IN_URL = [encodeURIComponent, (text: string) => encodeURIComponent(text).replaceAll('%2F', '/')];

/** The ways to URL-encode a text: once, and twice, as in a URL that is another URL's parameter. */
export const URL_SPELLINGS = IN_URL.flatMap((inner) => [
  inner,
  ...IN_URL.map((outer) => (text: string) => outer(inner(text))),
]);

const SPELLINGS = [
  (text: string) => text,
  (text: string) => inJson(text),
  (text: string) => inJson(text).replaceAll('/', '\\/'),
  ...URL_SPELLINGS,
  base64,
  ...[0, 1, 2].map((offset) => (text: string) => withinBase64(text, offset)),
];

/** Each usual spelling of a value, with its placeholder in the same spelling. */
export function disguises(secrets: Omit<Secret, 'isDue'>[]): Map<string, string> {
  const pairs = secrets.flatMap(({ value, placeholder }) =>
    SPELLINGS.map((spell) => [spell(value), spell(placeholder)] as const),
  );
  return new Map(pairs.filter(([real]) => real !== ''));
}

/** Puts real values into one request, and takes them out of its response. */
export class SecretSwap {
  private readonly placeholderByValue: Map<string, string>;

  constructor(private readonly secrets: Secret[]) {
    this.placeholderByValue = disguises(secrets);
  }

  path(text: string): string {
    return this.reveal(text, encodeURIComponent);
  }

  header(text: string): string {
    const encoded = /^basic +(\S+)$/i.exec(text)?.[1];
    if (!encoded) return this.reveal(text);
    const login = Buffer.from(encoded, 'base64').toString();
    const real = this.reveal(login);
    if (real === login) return this.reveal(text);
    this.placeholderByValue.set(base64(real), encoded);
    return `Basic ${base64(real)}`;
  }

  conceal(text: string): string {
    const longestFirst = [...this.placeholderByValue].sort(([a], [b]) => b.length - a.length);
    return longestFirst.reduce((result, [real, shown]) => result.replaceAll(real, () => shown), text);
  }

  /** The streams that a response's body must pass. They leave it uncompressed. */
  body(encoding = 'identity'): Transform[] {
    const name = encoding.trim().toLowerCase();
    if (name === 'identity') return [scrub(this.placeholderByValue)];
    if (name === 'br') return [createBrotliDecompress(), scrub(this.placeholderByValue)];
    if (['gzip', 'x-gzip', 'deflate'].includes(name)) return [createUnzip(), scrub(this.placeholderByValue)];
    throw new ConnectionDenial(
      502,
      'the response is compressed in a way that cannot be searched for secrets',
    );
  }

  /**
   * The stream that a WebSocket's bytes must pass. Frames state their length, so a secret becomes as many
   * asterisks.
   */
  frames(): Transform {
    return scrubFrames(
      new Map([...this.placeholderByValue.keys()].map((real) => [real, '*'.repeat(Buffer.byteLength(real))])),
    );
  }

  private reveal(text: string, spell = (value: string) => value): string {
    let result = text;
    for (const { placeholder, value, isDue } of this.secrets) {
      if (isDue) result = result.replaceAll(placeholder, () => spell(value));
    }
    return result;
  }
}
