import { lookup } from 'node:dns/promises';
import { connect, isIP, type OnReadOpts, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { checkServerIdentity, connect as connectTls } from 'node:tls';
import ipaddr from 'ipaddr.js';
import { describeError } from '../support/errors';
import type { CertificateAuthority } from './certificate-authority';
import { type Destination, isLoopback, showDestination, withoutBrackets } from './destination';
import { ConnectionDenial } from './gatekeeper';
import { httpHead, readFirstBytes } from './first-bytes';
import { TrustedCertificates } from './trusted-certificates';

const DIAL_TIMEOUT_MS = 30_000;

/** Whether an entry of `NO_PROXY` covers the destination. */
function exempts(entry: string, { host, port }: Destination): boolean {
  const bare = withoutBrackets(host);
  if (entry === '*' || entry === bare) return true;
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    const address = isIP(bare) ? ipaddr.parse(bare) : null;
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const name = entry.replace(/^\*?\./, '');
  return [host, `${host}:${port}`].some((form) => `.${form}`.endsWith(`.${name}`));
}

/** Waits for a socket to be ready, and destroys one that fails or whose client leaves. */
function whenReady(socket: Socket, event: string, client: Socket): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => socket.destroy(new Error('it did not answer in time')), DIAL_TIMEOUT_MS);
    const abandon = (): void => void socket.destroy(new Error('its client has left'));
    const finish = (error?: Error): void => {
      clearTimeout(timer);
      client.off('close', abandon);
      if (error) reject(error instanceof AggregateError ? error.errors[0] : error);
      else resolve(socket);
    };
    socket.on('error', finish).on(event, () => finish());
    if (client.destroyed) abandon();
    else client.on('close', abandon);
  });
}

export function proxyCredentials({ username, password }: URL): string | null {
  const pair = [username, password].map((part) => unescape(part)).join(':');
  return username ? `Basic ${Buffer.from(pair).toString('base64')}` : null;
}

export function asDenial(error: unknown): ConnectionDenial {
  return error instanceof ConnectionDenial ? error : new ConnectionDenial(502, describeError(error));
}

/** The network as the user has it: their resolver, their own proxy and their certificate authorities. */
export class Outside {
  readonly trust: TrustedCertificates;
  private createdAuthority: Promise<CertificateAuthority> | undefined;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly lookUp = async (name: string) =>
      (await lookup(name, { all: true })).map(({ address }) => address),
  ) {
    this.trust = new TrustedCertificates(env);
  }

  authority(): Promise<CertificateAuthority> {
    return (this.createdAuthority ??= import('./certificate-authority').then(({ createAuthority }) =>
      createAuthority(),
    ));
  }

  /** The user's own proxy for this destination, if any. Tunnels go where HTTPS does. */
  proxyFor(destination: Destination, scheme: 'http' | 'https'): URL | null {
    const read = (name: string): string => (this.env[name] || this.env[name.toUpperCase()] || '').trim();
    const setting = read(`${scheme}_proxy`) || read('all_proxy');
    if (!setting || isLoopback(destination.host)) return null;
    const exemptions =
      read('no_proxy')
        .toLowerCase()
        .match(/[^\s,]+/g) ?? [];
    if (exemptions.some((entry) => exempts(entry, destination))) return null;
    const url = setting.includes('://') ? setting : `http://${setting}`;
    if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
    throw new ConnectionDenial(502, "the daemon's proxy variables must name an http:// or https:// proxy");
  }

  async resolve(destination: Destination, scheme: 'http' | 'https'): Promise<string[]> {
    const host = withoutBrackets(destination.host);
    if (isIP(host)) return [host];
    if (isLoopback(host)) return ['127.0.0.1', '::1'];
    try {
      return await this.lookUp(host);
    } catch (error) {
      // Behind a company's proxy, only that proxy may know outside names.
      if (this.proxyFor(destination, scheme)) return [];
      throw error;
    }
  }

  /** Connects to one of these addresses, and never looks the name up. The socket comes paused. */
  async dial(
    { port }: Destination,
    addresses: string[],
    client: Socket,
    onread?: OnReadOpts,
  ): Promise<Socket> {
    const [first, ...others] = addresses;
    if (first === undefined) throw new ConnectionDenial(502, 'its name has no address');
    const socket = connect({
      // Any name makes Node call `lookup`, and then try each address in turn.
      host: others.length > 0 ? 'checked.invalid' : first,
      lookup: (_name, _options, found) =>
        found(
          null,
          addresses.map((address) => ({ address, family: isIP(address) })),
        ),
      autoSelectFamily: true,
      // Node would give an address up after a quarter of a second, even where it was the daemon that was busy.
      autoSelectFamilyAttemptTimeout: 2000,
      port,
      noDelay: true,
      allowHalfOpen: true,
      onread,
    });
    return whenReady(socket.pause(), 'connect', client);
  }

  async dialProxy({ protocol, hostname, port }: URL, client: Socket): Promise<Socket> {
    const isSecure = protocol === 'https:';
    const where = { host: withoutBrackets(hostname), port: Number(port) || (isSecure ? 443 : 80) };
    const socket = await whenReady(
      connect({ ...where, noDelay: true, allowHalfOpen: true }),
      'connect',
      client,
    );
    return isSecure ? this.secure(socket, hostname, client) : socket;
  }

  async tunnelThrough(proxy: URL, destination: Destination, client: Socket): Promise<Socket> {
    const socket = await this.dialProxy(proxy, client);
    const target = showDestination(destination);
    const credentials = proxyCredentials(proxy);
    const login = credentials ? `Proxy-Authorization: ${credentials}\r\n` : '';
    socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n${login}\r\n`);
    const head = await readFirstBytes(socket, httpHead, DIAL_TIMEOUT_MS).catch(() => null);
    const status = /^HTTP\/1\.[01] (\d{3})/.exec(head ?? '')?.[1];
    if (status?.startsWith('2') && !client.destroyed) return socket;
    socket.destroy();
    throw new ConnectionDenial(
      502,
      `the user's own proxy ${status ? `answered ${status}` : 'gave no answer'}`,
    );
  }

  /** Starts TLS, and verifies the server's certificate whatever `NODE_TLS_REJECT_UNAUTHORIZED` says. */
  secure(socket: Socket, host: string, client: Socket): Promise<Socket> {
    const name = withoutBrackets(host);
    const secured = connectTls({
      socket,
      servername: isIP(name) ? undefined : name,
      secureContext: this.trust.context,
      rejectUnauthorized: true,
      checkServerIdentity: (_name, certificate) => checkServerIdentity(name, certificate),
      ALPNProtocols: ['http/1.1'],
    });
    return whenReady(secured, 'secureConnect', client);
  }
}
