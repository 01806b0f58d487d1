import { createHash, randomBytes } from 'node:crypto';

/** A random id, such as `call-3f9a01c2b7de`. */
export function newId(kind: string): string {
  return `${kind}-${randomBytes(6).toString('hex')}`;
}

export function sha256(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

/** A short name for a path or other long key, safe as a file name. */
export function fileNameFor(key: string): string {
  return sha256(key).slice(0, 24);
}

/** A replacer for `JSON.stringify`, so that equal values have one hash whatever the order of their keys. */
export function sortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The same for a text however it was saved: with or without a byte-order mark, and with any line ends. */
export function textDigest(text: string): string {
  return sha256(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'));
}
