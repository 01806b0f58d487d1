import type { Socket } from 'node:net';
import { ConnectionDenial } from './gatekeeper';

export const MAX_OPENING_BYTES = 64 * 1024;

/** What a parser made of the bytes so far, and how many of them it takes. Undefined while it needs more. */
export type Parser<T> = (bytes: Buffer) => { value: T; used: number } | undefined;

/**
 * Reads until `parse` has its answer, and leaves the socket paused with the rest of the bytes. Gives null if the
 * peer leaves without a word. With `waitsForFirstByte`, the clock starts only at the first byte.
 */
export function readFirstBytes<T>(
  socket: Socket,
  parse: Parser<T>,
  timeout: number,
  waitsForFirstByte = false,
): Promise<T | null> {
  return new Promise((resolve, reject) => {
    let bytes: Buffer = Buffer.alloc(0);
    let timer: NodeJS.Timeout | undefined;

    function finish(outcome: () => void): void {
      clearTimeout(timer);
      socket.pause().off('data', onData).off('end', onEnd).off('close', onEnd);
      outcome();
    }
    const fail = (error: unknown): void => finish(() => reject(error));
    const startClock = (): void => {
      timer ??= setTimeout(() => fail(new ConnectionDenial(408, 'its opening took too long')), timeout);
    };

    function onEnd(): void {
      if (bytes.length === 0) finish(() => resolve(null));
      else fail(new ConnectionDenial(400, 'its opening was cut short'));
    }

    function onData(chunk: Buffer): void {
      bytes = bytes.length === 0 ? chunk : Buffer.concat([bytes, chunk]);
      try {
        const found = parse(bytes);
        if (!found && bytes.length > MAX_OPENING_BYTES)
          throw new ConnectionDenial(431, 'its opening is too long');
        if (!found) return startClock();
        finish(() => resolve(found.value));
        if (found.used < bytes.length) socket.unshift(bytes.subarray(found.used));
      } catch (error) {
        fail(error);
      }
    }

    if (socket.destroyed || socket.readableEnded) return resolve(null);
    if (!waitsForFirstByte) startClock();
    socket.on('data', onData).on('end', onEnd).on('close', onEnd).resume();
  });
}

/** The start line and headers of an HTTP message. */
export const httpHead: Parser<string> = (bytes) => {
  const text = bytes.toString('latin1', 0, MAX_OPENING_BYTES);
  const end = /\r?\n\r?\n/.exec(text);
  return end ? { value: text.slice(0, end.index), used: end.index + end[0].length } : undefined;
};

export function headerIn(head: string, name: string): string | undefined {
  return new RegExp(`^${name}:(.*)$`, 'im').exec(head)?.[1]?.trim();
}

/** The password in a `Proxy-Authorization` header. */
export function tokenIn(header: string | undefined): string | null {
  const encoded = /^basic +(\S+)$/i.exec(header ?? '')?.[1];
  return encoded ? (Buffer.from(encoded, 'base64').toString().split(':')[1] ?? null) : null;
}
