import type { Duplex } from 'node:stream';
import { serveFrames } from '../run/frames';
import { runForCaller } from '../../gate/run/caller';
import type { Gate } from '../../gate/gate';
import { RUN_PROTOCOL } from '../../protocol/run';

/** One `airlock run` on the daemon's socket. */
export function serveRun(
  socket: Duplex,
  head: Buffer,
  gate: Gate,
  isCredential: (text: string) => boolean,
): void {
  socket.write(`HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${RUN_PROTOCOL}\r\n\r\n`);
  serveFrames(socket, socket, head, (request, caller) =>
    runForCaller(gate, request, isCredential(request.credential ?? ''), caller),
  );
}
