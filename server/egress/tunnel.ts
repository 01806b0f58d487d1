import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { clientLeftSignal, type ProxyContext } from './proxy-context';
import { namesHost } from './destination';
import { type ConnectionPermit, ConnectionDenial, type ConnectionRequest } from './gatekeeper';
import { greeting } from './greeting';
import type { Handshake } from './handshakes';
import { readFirstBytes } from './first-bytes';
import { asDenial } from './outside';
import { followPlainRequests } from './plain-requests';
import { downloadInto, closeGracefully, closeTogether } from './socket-pairs';

/** A client of HTTP speaks at once. One that is silent this long is waiting for its server to speak. */
const SILENCE_MS = 2000;

function checkNames({ gate }: ProxyContext, connectionRequest: ConnectionRequest, names: string[]): void {
  const other = names.find((name) => !namesHost(name, connectionRequest.destination));
  if (other !== undefined)
    throw gate.refuse(connectionRequest, `It names another host inside, \`${other.slice(0, 255)}\`.`);
}

/**
 * Has a connection judged, and then carries its bytes unchanged. Unless `mayNameAnyHost`, they must name no
 * other host than the tunnel's.
 */
export async function carryTunnel(
  context: ProxyContext,
  client: Socket,
  handshake: Handshake,
  mayNameAnyHost: boolean,
): Promise<void> {
  const { gate, outside, limits } = context;
  const { destination, token } = handshake;
  const connectionRequest = { destination, token, request: null };
  let server: Socket | undefined;
  let address: string | null = null;
  let permit: ConnectionPermit | undefined;
  let isAccepted = false;
  try {
    permit = await gate.admit({
      destination,
      token,
      request: null,
      departure: () => clientLeftSignal(client),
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
          permit.addresses,
          client,
          downloadInto(client, () => server?.resume()),
        ));
    address = proxy
      ? null
      : ((permit.addresses.length > 1 ? server.remoteAddress : permit.addresses[0]) ?? null);
    client.write(handshake.accepted);
    isAccepted = true;
    closeTogether(client, server, limits.idle);
    // The server may speak first, as it does in SSH, so only the way out waits for the client's greeting.
    if (proxy) server.pipe(client);
    else server.on('end', () => client.end()).resume();
    const first = mayNameAnyHost ? null : await readFirstBytes(client, greeting, limits.opening, true);
    checkNames(context, connectionRequest, first?.names ?? []);
    const requests =
      first && first.protocol !== 'tls'
        ? followPlainRequests((name) => checkNames(context, connectionRequest, [name]))
        : null;
    (requests ? client.pipe(requests) : client).pipe(server);
    await new Promise((resolve, reject) => {
      requests?.on('error', reject);
      if (client.destroyed) resolve(null);
      else client.once('close', resolve);
    });
    permit.end();
  } catch (error) {
    const denial = asDenial(error);
    permit?.end(client.destroyed || denial.status === 403 ? undefined : denial);
    if (isAccepted) client.destroy();
    else closeGracefully(client, limits.opening, handshake.refused(denial));
  }
}

/**
 * Makes the proxy the far end of a tunnel, so that each request in it can be judged. Gives the socket to read
 * them from, or null where the client has left.
 */
export async function openTunnelForInspection(
  context: ProxyContext,
  client: Socket,
  handshake: Handshake,
): Promise<Socket | null> {
  const { gate, outside, limits } = context;
  const { destination, token } = handshake;
  const connectionRequest = { destination, token, request: null };
  client.write(handshake.accepted);
  const ruleWithoutPort = gate.strayRule(connectionRequest);
  const notHttp = (): ConnectionDenial =>
    gate.refuse(
      connectionRequest,
      ruleWithoutPort
        ? `The rule \`${ruleWithoutPort}\` has \`methods\` and no port, so only HTTP can be sent to any port of this host. Give that rule a port, such as \`:443\`.`
        : 'A rule or a secret for it depends on the method or path, so only HTTP can be sent there.',
    );
  const first = await readFirstBytes(client, greeting, ruleWithoutPort ? SILENCE_MS : limits.idle).catch(
    (error: unknown) => {
      throw ruleWithoutPort && error instanceof ConnectionDenial && error.status === 408 ? notHttp() : error;
    },
  );
  if (!first) return null;
  if (first.protocol === 'other') throw notHttp();
  if (first.protocol === 'http') return client;
  checkNames(context, connectionRequest, first.names);
  const secureContext = await (await outside.authority()).contextFor(destination.host);
  if (client.destroyed) return null;
  return new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] }).on(
    'error',
    () => client.destroy(),
  );
}
