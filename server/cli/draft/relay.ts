// A confined agent cannot see the daemon's socket, nor start a daemon. It sees this one, whose connections are passed on
// with the word that they come from its draft. So the daemon can stop and start while the agent runs.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { reachDaemon } from '../../client/start-daemon';
import { type AgentLaunch, DRAFT_HEADER, DRAFT_PROTOCOL } from '../../protocol/drafts';
import { credentialPath } from '../../protocol/transport/endpoint';
import { socketAddress } from '../../protocol/transport/socket-address';

/** Gives null where the daemon does not know the agent, as after a restart. */
async function connectAsDraft(state: string, draft: string): Promise<Duplex | null> {
  const socket = await reachDaemon(state);
  const authorization = `Bearer ${readFileSync(credentialPath(state), 'utf8')}`;
  const headers = { connection: 'Upgrade', upgrade: DRAFT_PROTOCOL, authorization, [DRAFT_HEADER]: draft };
  return new Promise((resolve, reject) => {
    request({ createConnection: () => socket, headers })
      .on('upgrade', () => resolve(socket))
      .on('response', () => {
        socket.destroy();
        resolve(null);
      })
      .on('error', reject)
      .end();
  });
}

/** `attach` tells the daemon about the agent. */
export async function relayToDaemon(
  state: string,
  { draft, folder }: AgentLaunch,
  attach: () => Promise<void>,
): Promise<Server> {
  async function pass(agent: Socket): Promise<void> {
    const daemon =
      (await connectAsDraft(state, draft)) ?? (await attach().then(() => connectAsDraft(state, draft)));
    if (!daemon) throw new Error('the daemon does not know this agent');
    if (agent.destroyed) return void daemon.destroy();
    daemon.on('error', () => agent.destroy()).on('close', () => agent.end());
    agent.on('close', () => daemon.destroy());
    agent.pipe(daemon).pipe(agent);
  }
  const server = createServer({ pauseOnConnect: true }, (agent) => {
    agent.on('error', () => {}).unref();
    // A hook whose connection is cut denies its call.
    pass(agent).catch(() => agent.destroy());
  });
  // `airlock mcp` reads a credential, although none counts on this socket.
  writeFileSync(credentialPath(folder), 'none');
  await once(server.listen(socketAddress(folder)), 'listening');
  return server;
}
