// The daemon listens on one Unix socket. A plain HTTP request is a hook message. An upgraded connection is an
// `airlock run`, an `airlock mcp`, or a reviewer such as the editor, which speaks JSON-RPC over a WebSocket.
// `airlock start` passes on the connections of an agent in a draft.
import { timingSafeEqual } from 'node:crypto';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { agents } from '../agents';
import type { PipeNaming } from '../agents/adapter';
import { loadHookLines } from '../agents/hook-lines';
import { type Draft, runForCaller, type Session } from '../gate';
import { RelayRegistry } from '../mcp/relay-registry';
import { DRAFT_HEADER, DRAFT_PROTOCOL } from '../protocol/drafts';
import { ticketPipesFolder, ticketPipesInTmp } from '../protocol/transport/endpoint';
import { MCP_PROTOCOL } from '../protocol/mcp';
import { MAX_MESSAGE_BYTES } from '../protocol/transport/rpc';
import { RUN_PROTOCOL } from '../protocol/run';
import { commandLauncher } from '../setup/launchers/launchers';
import { keepLaunchersWhole } from '../setup/launchers/watch';
import { noteSeen } from '../setup/seen-agents';
import { sha256 } from '../support/ids';
import { EditorWindows } from './editor-windows';
import type { Lifetime } from './lifetime';
import { answerHook } from './routes/hook';
import { serveMcp } from './routes/mcp';
import { serveClient } from './routes/rpc';
import { serveRun } from './routes/run';
import { offerPipes } from './run/pipes';
import type { Wiring } from './wiring';
import { acceptUpgrade } from './upgrade';

/** The routes of the daemon's socket. Hooks need no credential, since all that they can do is ask. */
export function daemonServer(wiring: Wiring, lifetime: Lifetime, credential: string): Server {
  const { gate, clients } = wiring;
  const { folders, drafts } = gate.services;
  const isCredential = (text: string): boolean =>
    timingSafeEqual(Buffer.from(sha256(text)), Buffer.from(sha256(credential)));
  const windows = new EditorWindows();
  const relays = new RelayRegistry(gate);
  const hookLines = loadHookLines(agents);
  // A daemon that was killed leaves its pipes behind.
  rmSync(ticketPipesFolder(folders.state), { recursive: true, force: true });
  const webSockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });
  void lifetime.over.then(keepLaunchersWhole(folders));

  /** With a draft, these are the routes for its confined agent, to which no reviewer's route is open. */
  function routesFor(draft?: Draft): Server {
    const hooks = {
      gate,
      draft,
      relays,
      offerPipes: (session: Session, ticket: string, naming?: PipeNaming) =>
        offerPipes(
          session,
          (request, caller) =>
            runForCaller(gate, { ...request, ticket }, false, caller).finally(lifetime.keepAliveFor('calls')),
          naming === 'by ticket, in /tmp'
            ? ticketPipesInTmp(ticket)
            : naming && join(ticketPipesFolder(draft?.agent?.folder ?? folders.state), ticket),
        ),
      foldersShownWith: (folder: string) => windows.shownWith(folder),
      launcher: () => commandLauncher(folders),
      seen(agent: string): void {
        if (noteSeen(folders, agent)) clients.statusChanged();
      },
    };
    const server = createServer((request, response) => {
      response.once('close', lifetime.keepAliveFor('calls'));
      void hookLines.then((lines) => answerHook(request, response, lines, hooks));
    });
    return server.on('upgrade', (request, socket, head) => {
      socket.on('error', () => socket.destroy());
      const { upgrade, authorization, [DRAFT_HEADER]: named } = request.headers;
      const isPerson = !draft && isCredential(authorization?.replace(/^Bearer /, '') ?? '');
      if (upgrade === RUN_PROTOCOL) {
        socket.once('close', lifetime.keepAliveFor('calls'));
        serveRun(socket, head, wiring, isCredential, draft);
      } else if ((isPerson || draft) && upgrade === MCP_PROTOCOL) {
        socket.once('close', lifetime.keepAliveFor('clients'));
        serveMcp(socket, gate, relays, lifetime, draft);
      } else if (isPerson && upgrade === DRAFT_PROTOCOL) {
        serveDraft(socket, drafts.find(String(named)));
      } else if (isPerson) {
        socket.once('close', lifetime.keepAliveFor('clients'));
        webSockets.handleUpgrade(request, socket, head, (webSocket) =>
          serveClient(webSocket, wiring, lifetime, windows),
        );
      } else {
        socket.end('HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n');
      }
    });
  }

  /** From here on, the connection is the agent's own. */
  function serveDraft(socket: Duplex, draft: Draft | undefined): void {
    if (!draft?.agent?.attachment)
      return void socket.end('HTTP/1.1 409 Conflict\r\nConnection: close\r\n\r\n');
    acceptUpgrade(socket, DRAFT_PROTOCOL);
    routesFor(draft).emit('connection', socket);
  }

  return routesFor();
}
