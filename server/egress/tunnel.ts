import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { departure, type Setting } from './client';
import { namesHost } from './destination';
import { type ConnectionPermit, ConnectionDenial, type ConnectionRequest } from './gatekeeper';
import { greeting } from './greeting';
import type { Handshake } from './handshakes';
import { readOpening } from './opening';
import { unreachable } from './outside';
import { followPlainRequests } from './plain-requests';
import { downloadInto, sendOff, tie } from './splice';

/** A client of HTTP speaks at once. One that is silent this long is waiting for its server to speak. */
const SILENCE_MS = 2000;

function checkNames({ gate }: Setting, wish: ConnectionRequest, names: string[]): void {
  const other = names.find((name) => !namesHost(name, wish.destination));
  if (other !== undefined)
    throw gate.refuse(wish, `It names another host inside, \`${other.slice(0, 255)}\`.`);
}

/** Carries a connection as it is. `isPlain`: its first bytes may name any host. */
export async function carry(
  setting: Setting,
  client: Socket,
  handshake: Handshake,
  isPlain: boolean,
): Promise<void> {
  const { gate, outside, bounds } = setting;
  const { destination, token } = handshake;
  const wish = { destination, token, request: null };
  let server: Socket | undefined;
  let address: string | null = null;
  let pass: ConnectionPermit | undefined;
  let isAccepted = false;
  try {
    pass = await gate.admit({
      destination,
      token,
      request: null,
      departure: () => departure(client),
      resolve: () => outside.resolve(destination, 'https'),
      traffic: () => ({
        address,
        status: null,
        sent: server?.bytesWritten ?? 0,
        received: server?.bytesRead ?? 0,
      }),
      cut() {
        client.destroy();
        server?.destroy();
      },
    });
    const proxy = outside.proxyFor(destination, 'https');
    server = await (proxy
      ? outside.tunnelThrough(proxy, destination, client)
      : outside.dial(
          destination,
          pass.addresses,
          client,
          downloadInto(client, () => server?.resume()),
        ));
    address = proxy ? null : ((pass.addresses.length > 1 ? server.remoteAddress : pass.addresses[0]) ?? null);
    client.write(handshake.accepted);
    isAccepted = true;
    tie(client, server, bounds.idle);
    // The server may speak first, as it does in SSH, so only the way out waits for the client's greeting.
    if (proxy) server.pipe(client);
    else server.on('end', () => client.end()).resume();
    const first = isPlain ? null : await readOpening(client, greeting, bounds.opening, true);
    checkNames(setting, wish, first?.names ?? []);
    const requests =
      first && first.protocol !== 'tls'
        ? followPlainRequests((name) => checkNames(setting, wish, [name]))
        : null;
    (requests ? client.pipe(requests) : client).pipe(server);
    await new Promise((resolve, reject) => {
      requests?.on('error', reject);
      if (client.destroyed) resolve(null);
      else client.once('close', resolve);
    });
    pass.end();
  } catch (error) {
    const stop = unreachable(error);
    pass?.end(client.destroyed || stop.status === 403 ? undefined : stop);
    if (isAccepted) client.destroy();
    else sendOff(client, bounds.opening, handshake.refused(stop));
  }
}

/** Ends a tunnel here, so that each request in it can be judged. Null where it holds none. */
export async function open(setting: Setting, client: Socket, handshake: Handshake): Promise<Socket | null> {
  const { gate, outside, bounds } = setting;
  const { destination, token } = handshake;
  const wish = { destination, token, request: null };
  client.write(handshake.accepted);
  const stray = gate.strayRule(wish);
  const notHttp = (): ConnectionDenial =>
    gate.refuse(
      wish,
      stray
        ? `The rule \`${stray}\` has \`methods\` and no port, so only HTTP can be sent to any port of this host. Give that rule a port, such as \`:443\`.`
        : 'A rule or a secret for it depends on the method or path, so only HTTP can be sent there.',
    );
  const first = await readOpening(client, greeting, stray ? SILENCE_MS : bounds.idle).catch(
    (error: unknown) => {
      throw stray && error instanceof ConnectionDenial && error.status === 408 ? notHttp() : error;
    },
  );
  if (!first) return null;
  if (first.protocol === 'other') throw notHttp();
  if (first.protocol === 'http') return client;
  checkNames(setting, wish, first.names);
  const secureContext = await (await outside.authority()).contextFor(destination.host);
  if (client.destroyed) return null;
  return new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] }).on(
    'error',
    () => client.destroy(),
  );
}
