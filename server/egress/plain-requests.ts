// Follows plain HTTP through a tunnel that is not opened, so that every request is held to the tunnel's host, however
// its bytes are cut. It changes nothing, and lets any other protocol pass without delay.

import { Transform } from 'node:stream';
import { ConnectionDenial } from './gatekeeper';
import { MAX_OPENING_BYTES } from './first-bytes';

/** This accepts as much as lenient servers do, so that none of them sees a request that the proxy missed. */
const REQUEST_LINE = /^\s*[\w!#$%&'*+.^`|~-]+[ \t]+([^ \t]+)[ \t]+HTTP\/\d/i;
const NOT_A_REQUEST = /^\s*[^\s!-~]/;

type ParserState = 'start' | 'headers' | 'chunk size' | 'trailers' | 'other protocol';

class RequestFollower {
  private state: ParserState = 'start';
  /** The line so far. A request's first line goes on as it comes, and any other once it is whole. */
  private line = '';
  private bodyLeft = 0;
  private head = { length: 0, isChunked: false };
  /** Whether the client may go on in another protocol: at first, and after it has asked for an upgrade. */
  private maySwitch = true;

  constructor(private readonly checkName: (name: string) => void) {}

  /** Reads a chunk, and gives the bytes that may be sent on to the server. */
  take(chunk: Buffer): Buffer {
    const heldBack = this.state === 'start' ? '' : this.line;
    for (let at = 0; at < chunk.length && this.state !== 'other protocol';) {
      const skipped = Math.min(this.bodyLeft, chunk.length - at);
      this.bodyLeft -= skipped;
      at += skipped;
      const end = chunk.indexOf(0x0a, at) + 1 || chunk.length;
      this.line += chunk.toString('latin1', at, end);
      at = end;
      const isTooLong = this.line.length > MAX_OPENING_BYTES;
      if (this.line.endsWith('\n')) this.takeLine();
      else if (this.state === 'start' && (isTooLong || NOT_A_REQUEST.test(this.line))) this.switchProtocol();
      else if (isTooLong) throw new ConnectionDenial(431, 'a line of its request is too long');
    }
    const bytes = heldBack ? Buffer.concat([Buffer.from(heldBack, 'latin1'), chunk]) : chunk;
    return bytes.subarray(0, bytes.length - (this.state === 'start' ? 0 : this.line.length));
  }

  private switchProtocol(): void {
    if (!this.maySwitch) throw new ConnectionDenial(400, 'what follows its request is not HTTP');
    this.state = 'other protocol';
    this.line = '';
  }

  private takeLine(): void {
    const line = this.line.replace(/\r?\n$/, '');
    this.line = '';
    if (this.state === 'start') this.takeRequestLine(line);
    else if (this.state === 'headers') this.takeHeader(line);
    else if (this.state === 'trailers') this.state = line === '' ? 'start' : 'trailers';
    else if (line !== '') {
      const size = /^[\da-f]{1,12}(?![\da-f])/i.exec(line)?.[0];
      if (size === undefined) throw new ConnectionDenial(400, 'the body of its request is malformed');
      this.bodyLeft = parseInt(size, 16);
      if (this.bodyLeft === 0) this.state = 'trailers';
    }
  }

  private takeRequestLine(line: string): void {
    if (line.trim() === '') return;
    const target = REQUEST_LINE.exec(line)?.[1];
    // HTTP/2 without TLS opens with such a line, and goes on in binary.
    if (target === undefined || line === 'PRI * HTTP/2.0') return this.switchProtocol();
    const named = /^[a-z]+:\/\/([^/?#]*)/i.exec(target)?.[1];
    if (named !== undefined) this.checkName(named);
    this.state = 'headers';
    this.head = { length: 0, isChunked: false };
    this.maySwitch = line.startsWith('CONNECT ');
  }

  private takeHeader(line: string): void {
    const { head } = this;
    if (line === '') {
      this.state = head.isChunked ? 'chunk size' : 'start';
      this.bodyLeft = head.isChunked ? 0 : head.length;
      return;
    }
    const colon = line.indexOf(':');
    const [name, value] = [line.slice(0, colon).trim().toLowerCase(), line.slice(colon + 1).trim()];
    if (name === 'host') this.checkName(value);
    else if (name === 'upgrade') this.maySwitch = true;
    else if (name === 'transfer-encoding') head.isChunked = /chunked$/i.test(value);
    else if (name === 'content-length') {
      if (!/^\d{1,15}$/.test(value))
        throw new ConnectionDenial(400, 'the length of its request is malformed');
      head.length = Number(value);
    }
  }
}

/** Fails with what `checkName` throws, before the line that holds that name has gone on. */
export function followPlainRequests(checkName: (name: string) => void): Transform {
  const follower = new RequestFollower(checkName);
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      try {
        done(null, follower.take(chunk));
      } catch (error) {
        done(error as Error);
      }
    },
  });
}
