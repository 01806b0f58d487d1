// The daemon listens on one Unix socket. A plain HTTP request is a hook message. An upgraded connection is an
// `airlock run`, an `airlock mcp`, or a reviewer such as the editor, which speaks JSON-RPC over a WebSocket.
import { timingSafeEqual } from 'node:crypto';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';
import { WebSocketServer } from 'ws';
import { agents } from '../agents';
import { loadHookLines } from '../agents/hook-lines';
import { runForCaller, type Session } from '../gate';
import { RelayRegistry } from '../mcp/relay-registry';
import { ticketPipesFolder } from '../protocol/endpoint';
import { MCP_PROTOCOL } from '../protocol/mcp';
import { MAX_MESSAGE_BYTES } from '../protocol/rpc';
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

/** The routes of the daemon's socket. Hooks need no credential, since all that they can do is ask. */
export function daemonServer(wiring: Wiring, lifetime: Lifetime, credential: string): Server {
  const { gate, clients } = wiring;
  const { folders } = gate.services;
  const isCredential = (text: string): boolean =>
    timingSafeEqual(Buffer.from(sha256(text)), Buffer.from(sha256(credential)));
  const windows = new EditorWindows();
  const relays = new RelayRegistry(gate);
  const hookLines = loadHookLines(agents);
  const ticketPipes = ticketPipesFolder(folders.state);
  // A daemon that was killed leaves its pipes behind.
  rmSync(ticketPipes, { recursive: true, force: true });
  const hooks = {
    gate,
    relays,
    offerPipes: (session: Session, ticket: string, naming?: 'by ticket') =>
      offerPipes(
        session,
        (request, caller) =>
          runForCaller(gate, { ...request, ticket }, false, caller).finally(lifetime.keepAliveFor('calls')),
        naming && join(ticketPipes, ticket),
      ),
    foldersShownWith: (folder: string) => windows.shownWith(folder),
    launcher: () => commandLauncher(folders),
    seen(agent: string): void {
      if (noteSeen(folders, agent)) clients.statusChanged();
    },
  };
  const webSockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });

  const server = createServer((request, response) => {
    response.once('close', lifetime.keepAliveFor('calls'));
    void hookLines.then((lines) => answerHook(request, response, lines, hooks));
  });
  void lifetime.over.then(keepLaunchersWhole(folders));
  return server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    const isPerson = isCredential(request.headers.authorization?.replace(/^Bearer /, '') ?? '');
    if (request.headers.upgrade === RUN_PROTOCOL) {
      socket.once('close', lifetime.keepAliveFor('calls'));
      serveRun(socket, head, gate, isCredential);
    } else if (isPerson && request.headers.upgrade === MCP_PROTOCOL) {
      socket.once('close', lifetime.keepAliveFor('clients'));
      serveMcp(socket, gate, relays, lifetime);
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
