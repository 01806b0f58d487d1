import type { Readable, Writable } from 'node:stream';
import type { Caller } from '../../gate';
import { HEARTBEAT_MS } from '../../protocol/transport/endpoint';
import {
  CHANNEL,
  type ClientMessage,
  frameReader,
  type RunRequest,
  type RunResult,
  writeFrame,
  writeMessage,
} from '../../protocol/run';
import { startHeartbeat } from '../../support/heartbeat';

/** How long a command has to end by itself once its caller is gone. */
const GRACE_MS = 2000;

export type Runner = (request: RunRequest, caller: Caller) => Promise<RunResult>;

/**
 * Serves one `airlock run`: its request, streams, signals and result. `head` holds the bytes that were read
 * already.
 */
export function serveFrames(from: Readable, to: Writable, head: Buffer, run: Runner): void {
  let command: Parameters<Caller['started']>[0] | undefined;
  let asked = false;
  const callerGone = new AbortController();
  const stopBeating = startHeartbeat(() => writeMessage(to, { type: 'heartbeat' }), HEARTBEAT_MS);

  function resumeOutput(): void {
    command?.stdout.resume();
    command?.stderr.resume();
  }

  function stopCommand(): void {
    resumeOutput();
    command?.signal('SIGHUP');
    setTimeout(() => command?.signal('SIGKILL'), GRACE_MS).unref();
  }

  const caller: Caller = {
    signal: callerGone.signal,
    waiting: (review, askHere) => writeMessage(to, { type: 'waiting', review, askHere }),
    started(running) {
      command = running;
      running.stdin
        .on('error', () => {})
        .on('drain', () => from.resume())
        .on('close', () => from.resume());
      for (const name of ['stdout', 'stderr'] as const) {
        running[name].on('data', (chunk: Buffer) => {
          if (!callerGone.signal.aborted && !writeFrame(to, CHANNEL[name], chunk)) running[name].pause();
        });
      }
      writeMessage(to, { type: 'started' });
      if (callerGone.signal.aborted) stopCommand();
    },
    stopped() {
      command = undefined;
      from.resume();
      writeMessage(to, { type: 'stopped' });
    },
  };

  function receive(channel: number, data: Buffer): void {
    if (channel === CHANNEL.stdin) {
      if (command?.stdin.writable && !command.stdin.write(data)) from.pause();
      return;
    }
    const message = JSON.parse(data.toString()) as ClientMessage;
    if (message.type === 'end-input') command?.stdin.end();
    if (message.type === 'signal') command?.signal(message.name);
    if (message.type === 'resize') command?.resize(message);
    if (message.type !== 'start' || asked) return;
    asked = true;
    void run(message.request, caller).then((result) => {
      stopBeating();
      writeMessage(to, { type: 'result', result });
      to.end();
    });
  }

  function hangUp(): void {
    if (callerGone.signal.aborted) return;
    from.destroy();
    to.destroy();
    stopBeating();
    callerGone.abort();
    stopCommand();
  }

  const read = frameReader(receive);
  const readSafely = (chunk: Buffer): void => {
    try {
      read(chunk);
    } catch {
      hangUp();
    }
  };
  to.on('drain', resumeOutput);
  from.on('data', readSafely).on('end', hangUp);
  for (const stream of [from, to]) stream.on('error', hangUp).on('close', hangUp);
  readSafely(head);
}
