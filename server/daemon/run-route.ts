import type { Duplex } from 'node:stream';
import { type Caller, runForCaller } from '../gate/caller';
import type { Gate } from '../gate/gate';
import { HEARTBEAT_MS } from '../protocol/endpoint';
import {
  CHANNEL,
  type ClientMessage,
  frameReader,
  RUN_PROTOCOL,
  writeFrame,
  writeMessage,
} from '../protocol/run';
import type { RunningCommand } from '../sandbox/sandbox';
import { startHeartbeat } from '../support/heartbeat';

/** How long a command has to end by itself once its caller is gone. */
const GRACE_MS = 2000;

/** Carries one `airlock run`: its request, streams, signals and result. */
export function serveRun(
  socket: Duplex,
  head: Buffer,
  gate: Gate,
  isCredential: (text: string) => boolean,
): void {
  let command: Omit<RunningCommand, 'result'> | undefined;
  let asked = false;
  const left = new AbortController();
  const stopBeating = startHeartbeat(() => writeMessage(socket, { type: 'heartbeat' }), HEARTBEAT_MS);

  function stopCommand(): void {
    command?.stdout.resume();
    command?.stderr.resume();
    command?.signal('SIGHUP');
    setTimeout(() => command?.signal('SIGKILL'), GRACE_MS).unref();
  }

  const caller: Caller = {
    signal: left.signal,
    waiting: (review, askHere) => writeMessage(socket, { type: 'waiting', review, askHere }),
    started(running) {
      command = running;
      running.stdin
        .on('error', () => {})
        .on('drain', () => socket.resume())
        .on('close', () => socket.resume());
      for (const name of ['stdout', 'stderr'] as const) {
        running[name].on('data', (chunk: Buffer) => {
          if (!left.signal.aborted && !writeFrame(socket, CHANNEL[name], chunk)) running[name].pause();
        });
        socket.on('drain', () => running[name].resume());
      }
      writeMessage(socket, { type: 'started' });
      if (left.signal.aborted) stopCommand();
    },
    stopped() {
      command = undefined;
      socket.resume();
      writeMessage(socket, { type: 'stopped' });
    },
  };

  function receive(channel: number, data: Buffer): void {
    if (channel === CHANNEL.stdin) {
      if (command?.stdin.writable && !command.stdin.write(data)) socket.pause();
      return;
    }
    const message = JSON.parse(data.toString()) as ClientMessage;
    if (message.type === 'end-input') command?.stdin.end();
    if (message.type === 'signal') command?.signal(message.name);
    if (message.type === 'resize') command?.resize(message);
    if (message.type !== 'start' || asked) return;
    asked = true;
    const { request } = message;
    void runForCaller(gate, request, isCredential(request.credential ?? ''), caller).then((result) => {
      stopBeating();
      writeMessage(socket, { type: 'result', result });
      socket.end();
    });
  }

  const read = frameReader(receive);
  const readSafely = (chunk: Buffer): void => {
    try {
      read(chunk);
    } catch {
      socket.destroy();
    }
  };
  socket.on('data', readSafely).on('end', () => socket.destroy());
  socket.once('close', () => {
    stopBeating();
    left.abort();
    stopCommand();
  });
  socket.write(`HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${RUN_PROTOCOL}\r\n\r\n`);
  readSafely(head);
}
