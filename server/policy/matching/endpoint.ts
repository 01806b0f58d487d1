import { posix } from 'node:path';
import ipaddr from 'ipaddr.js';
import { PatternError } from './wildcard';

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** The target of a `net` access. */
export interface Endpoint {
  /** Lower case punycode without a final dot, or an address as a URL spells it. */
  host: string;
  /** The host itself where that is an address, else what its name was resolved to, if it was. */
  address: Address | null;
  isName: boolean;
  port: number;
  /** This is null for a bare connection, of which only host and port are known. */
  request: { scheme: string; method: string; path: string[] } | null;
}

const SCHEME_PORTS: Record<string, number> = { http: 80, https: 443, ws: 80, wss: 443, ftp: 21, ssh: 22 };
/** This bounds the time that matching a wildcard can take. */
const MAX_SEGMENT_LENGTH = 2048;
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

export const HAS_SCHEME = /^([a-z][a-z\d+.-]*):\/\//i;

export function parseEndpoint(target: string, method = 'GET', resolved?: string): Endpoint {
  const text = target.trim();
  const url = HAS_SCHEME.test(text) ? parseUrl(text, target) : null;
  const scheme = url?.protocol.slice(0, -1) ?? 'https';
  const authority = splitPort(url?.host ?? text);
  const host = normalHost(authority.host);
  const literal = parseAddress(host);
  const address = literal ?? (resolved === undefined ? null : parseAddress(resolved));
  if (resolved !== undefined && !address) throw new PatternError(`\`${resolved}\` is not an address`);
  return {
    host,
    address,
    isName: !literal,
    port: authority.port ?? portOfScheme(scheme),
    request: url && { scheme, method: method.trim().toUpperCase(), path: pathNames(url.pathname) },
  };
}

function parseUrl(text: string, shown: string): URL {
  if (!URL.canParse(text)) throw new PatternError(`\`${shown}\` is not a host, an address or a URL`);
  return new URL(text);
}

export function portOfScheme(scheme: string): number {
  if (!Object.hasOwn(SCHEME_PORTS, scheme)) throw new PatternError(`a \`${scheme}\` URL needs a port`);
  return SCHEME_PORTS[scheme] ?? 0;
}

export function splitPort(authority: string): { host: string; port: number | null } {
  if (ipaddr.IPv6.isValid(authority)) return { host: `[${authority}]`, port: null };
  const [, host = authority, digits] = /^(.*):(\d+)$/s.exec(authority) ?? [];
  const port = digits === undefined ? null : Number(digits);
  if (port !== null && (port < 1 || port > 65_535)) throw new PatternError('a port is from 1 to 65535');
  return { host, port };
}

export function normalHost(host: string): string {
  const isBare = /^(\[[^\]]*\]|[^\s/\\@?#:*]+)$/.test(host);
  const normal = parseUrl(isBare ? `http://${host}` : '', host).hostname.replace(/\.+$/, '');
  return parseUrl(`http://${normal}`, host).hostname;
}

/** An IPv4-mapped address gives its IPv4 address. */
export function parseAddress(host: string): Address | null {
  const bare = host.replace(/^\[(.*)\]$/, '$1');
  return /^[\d.]+$|:/.test(bare) && ipaddr.isValid(bare) ? ipaddr.process(bare) : null;
}

/** `escape` is applied to each run of text that was encoded. Some servers take a backslash for a slash. */
export function decodePath(path: string, escape = (text: string): string => text): string {
  return path.replace(/(%[\da-f]{2})+/gi, (run) =>
    escape(Buffer.from(run.replaceAll('%', ''), 'hex').toString().replaceAll('\\', '/')),
  );
}

function pathNames(path: string): string[] {
  const names = posix.normalize(`/${decodePath(path).normalize('NFC').replaceAll('\\', '/')}`).split('/');
  if (names.some((name) => name.length > MAX_SEGMENT_LENGTH)) {
    throw new PatternError(`one segment of a URL's path can have at most ${MAX_SEGMENT_LENGTH} characters`);
  }
  return names.filter((name) => name !== '');
}

export function isLocalName(host: string): boolean {
  return host === 'localhost' || host.endsWith('.localhost');
}

export function isPublic({ host, address }: Endpoint): boolean {
  if (isLocalName(host)) return false;
  return (
    !address || (address.range() === 'unicast' && (address.kind() === 'ipv4' || address.match(GLOBAL_IPV6)))
  );
}
