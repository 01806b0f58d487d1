export interface Destination {
  /** The host as a URL spells it: in lower case, as punycode, and with brackets around an IPv6 address. */
  host: string;
  port: number;
}

const AUTHORITY = /^(\[[\da-f:.]+\]|[^\s/\\@?#:*[\]]{1,255})(?::(\d{1,5}))?$/i;

/** Reads `host` or `host:port`. Null where it is neither, or has no port and `defaultPort` gives none. */
export function parseDestination(authority: string, defaultPort = 0): Destination | null {
  const [, name, digits] = AUTHORITY.exec(authority) ?? [];
  const port = digits === undefined ? defaultPort : Number(digits);
  if (name === undefined || port < 1 || port > 65_535 || !URL.canParse(`http://${name}`)) return null;
  const host = new URL(`http://${name}`).hostname.replace(/\.$/, '');
  return host === '' || host.endsWith('.') ? null : { host, port };
}

export function showDestination({ host, port }: Destination): string {
  return `${host}:${port}`;
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$|\.localhost$/.test(host);
}

/** Whether a Host header or a TLS name stands for the destination's host. */
export function namesHost(name: string, { host, port }: Destination): boolean {
  const named = parseDestination(name, port)?.host;
  // A bridged port is one service, under either of its usual names.
  return named === host || (host === 'localhost' && named === '127.0.0.1');
}
