import type { Socket } from 'node:net';
import { type Destination, parseDestination } from './destination';
import { ConnectionDenial } from './gatekeeper';
import { headerIn, type Parser, readFirstBytes, tokenIn } from './first-bytes';

/** A client that wants a tunnel, and how to answer it in its own protocol. */
export interface Handshake {
  destination: Destination;
  token: string | null;
  accepted: Buffer | string;
  refused(denial: ConnectionDenial): Buffer | string;
}

/** Many tools show a proxy's status line and nothing else, so the reason stands there too. */
export function describeDenial({ status, message }: ConnectionDenial): { phrase: string; body: string } {
  const text = message.startsWith('Airlock ') ? message : `Airlock's proxy gave up (${status}): ${message}.`;
  return { phrase: text.replace(/[^ -~]/g, '?').slice(0, 500), body: `${text}\n` };
}

export function httpRefusal(denial: ConnectionDenial): string {
  const { phrase, body } = describeDenial(denial);
  const headers = `Content-Type: text/plain; charset=utf-8\r\nContent-Length: ${Buffer.byteLength(body)}`;
  return `HTTP/1.1 ${denial.status} ${phrase}\r\n${headers}\r\nConnection: close\r\n\r\n${body}`;
}

export function parseConnect(head: string): Handshake {
  const destination = parseDestination(/^CONNECT (\S+) HTTP\/1\.[01]$/m.exec(head)?.[1] ?? '');
  if (!destination) throw new ConnectionDenial(400, 'CONNECT needs a host and a port');
  const token = tokenIn(headerIn(head, 'proxy-authorization'));
  return {
    destination,
    token,
    accepted: 'HTTP/1.1 200 Connection established\r\n\r\n',
    refused: httpRefusal,
  };
}

// SOCKS5 is RFC 1928, and its passwords are RFC 1929.
export const SOCKS_VERSION = 5;
const METHOD = { none: 0, password: 2, unacceptable: 0xff };
const REPLY = { succeeded: 0, notAllowed: 2, unreachable: 4, unsupported: 7 };
const ADDRESS = { ipv4: 1, name: 3, ipv6: 4 };
const CONNECT_COMMAND = 1;

const socksReply = (code: number): Buffer =>
  Buffer.from([SOCKS_VERSION, code, 0, ADDRESS.ipv4, 0, 0, 0, 0, 0, 0]);

/** The field whose length stands at `at`. */
function lengthPrefixedField(bytes: Buffer, at: number): ReturnType<Parser<Buffer>> {
  const used = at + 1 + (bytes[at] ?? Infinity);
  return used <= bytes.length ? { value: bytes.subarray(at + 1, used), used } : undefined;
}

const socksPassword: Parser<Buffer> = (bytes) =>
  lengthPrefixedField(bytes, lengthPrefixedField(bytes, 1)?.used ?? Infinity);

/** Gives false for anything but a connection to a well-formed host. */
const socksRequest: Parser<Destination | false> = (bytes) => {
  if (bytes.length < 5) return undefined;
  const [, command, , kind] = bytes;
  const end = kind === ADDRESS.name ? 5 + bytes.readUInt8(4) : kind === ADDRESS.ipv6 ? 20 : 8;
  if (bytes.length < end + 2) return undefined;
  let host = '';
  if (kind === ADDRESS.ipv4) host = bytes.subarray(4, end).join('.');
  if (kind === ADDRESS.ipv6) host = bytes.toString('hex', 4, end).replace(/.{4}(?!$)/g, '$&:');
  if (kind === ADDRESS.name) host = bytes.toString('utf8', 5, end);
  const destination = parseDestination(
    `${host.includes(':') ? `[${host}]` : host}:${bytes.readUInt16BE(end)}`,
  );
  return { value: (command === CONNECT_COMMAND && destination) || false, used: end + 2 };
};

/** Takes a client through SOCKS5's handshake. Gives null where the client has left, or was refused. */
export async function readSocks(socket: Socket, timeout: number): Promise<Handshake | null> {
  const offered = await readFirstBytes(socket, (bytes) => lengthPrefixedField(bytes, 1), timeout);
  const method = [METHOD.password, METHOD.none].find((known) => offered?.includes(known));
  socket.write(Buffer.from([SOCKS_VERSION, method ?? METHOD.unacceptable]));
  if (method === undefined) return null;

  let token: string | null = null;
  if (method === METHOD.password) {
    token = (await readFirstBytes(socket, socksPassword, timeout))?.toString() ?? null;
    socket.write(Buffer.from([1, 0]));
  }
  const destination = await readFirstBytes(socket, socksRequest, timeout);
  if (!destination) {
    socket.write(socksReply(REPLY.unsupported));
    return null;
  }
  const refused = ({ status }: ConnectionDenial): Buffer =>
    socksReply(status === 403 ? REPLY.notAllowed : REPLY.unreachable);
  return { destination, token, accepted: socksReply(REPLY.succeeded), refused };
}
