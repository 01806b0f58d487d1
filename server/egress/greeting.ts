// A client could open a tunnel to an allowed host, and then ask the server there for another site. So the
// proxy reads the first bytes in a tunnel, and finds the hosts that they name: the server name of a TLS
// hello, or the Host header of plain HTTP.

import { ConnectionDenial } from './gatekeeper';
import { headerIn, httpHead, MAX_OPENING_BYTES, type Parser } from './first-bytes';

const HANDSHAKE_RECORD = 0x16;
const RECORD_HEADER_BYTES = 5;
/** The message's type and length, the version, and the random number. */
const FIXED_HELLO_BYTES = 4 + 2 + 32;
const SERVER_NAME_EXTENSION = 0;
const REQUEST_LINE = /^[A-Z-]+ \S+ HTTP\/1\./;
/** Matches text that further bytes could turn into a request line. */
const REQUEST_LINE_START = /^[A-Z-]+( \S*| \S+ (H|HT|HTT|HTTP|HTTP\/|HTTP\/1)?)?$/;

/** What a client's first bytes in a tunnel are, and which hosts they name. */
export interface Greeting {
  protocol: 'tls' | 'http' | 'other';
  names: string[];
}

/** A client may spread its first TLS message over many records. */
function joinHello(bytes: Buffer): Buffer | undefined {
  const parts: Buffer[] = [];
  for (let at = 0; at + RECORD_HEADER_BYTES <= bytes.length && bytes[at] === HANDSHAKE_RECORD;) {
    const start = at + RECORD_HEADER_BYTES;
    at = start + bytes.readUInt16BE(at + 3);
    parts.push(bytes.subarray(start, at));
  }
  const hello = Buffer.concat(parts);
  const length = hello.length >= 4 ? 4 + hello.readUIntBE(1, 3) : Infinity;
  return hello.length >= length ? hello.subarray(0, length) : undefined;
}

function serverNames(hello: Buffer): string[] {
  const names: string[] = [];
  let at = FIXED_HELLO_BYTES;
  // This skips the session id, the cipher suites and the compression methods.
  for (const lengthBytes of [1, 2, 1]) at += lengthBytes + hello.readUIntBE(at, lengthBytes);
  for (at += 2; at < hello.length; at += 4 + hello.readUInt16BE(at + 2)) {
    if (hello.readUInt16BE(at) !== SERVER_NAME_EXTENSION) continue;
    // The name is all that follows the first entry's header, so that a second name cannot hide behind the
    // first.
    names.push(hello.toString('latin1', at + 9, at + 4 + hello.readUInt16BE(at + 2)));
  }
  return names;
}

function readGreeting(bytes: Buffer): Greeting | undefined {
  if (bytes[0] === HANDSHAKE_RECORD && (bytes[1] ?? 3) === 3) {
    const hello = joinHello(bytes);
    try {
      return hello && { protocol: 'tls', names: serverNames(hello) };
    } catch {
      throw new ConnectionDenial(400, 'its TLS greeting is malformed');
    }
  }
  const text = bytes.toString('latin1', 0, MAX_OPENING_BYTES);
  if (REQUEST_LINE_START.test(text)) return undefined;
  if (!REQUEST_LINE.test(text)) return { protocol: 'other', names: [] };
  const head = httpHead(bytes)?.value;
  if (head === undefined) return undefined;
  const host = headerIn(head, 'host');
  return { protocol: 'http', names: host === undefined ? [] : [host] };
}

/** Parses the greeting without using up any bytes, because they all go on to the server. */
export const greeting: Parser<Greeting> = (bytes) => {
  const value = readGreeting(bytes);
  return value && { value, used: 0 };
};
