import type { Socket } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import { watchForHang } from '../client/watchdog';
import {
  CHANNEL,
  type DaemonMessage,
  frameReader,
  RUN_PROTOCOL,
  type RunRequest,
  type RunResult,
  writeFrame,
  writeMessage,
} from '../protocol/run';
import { Refusal } from '../support/errors';
import { say } from './output';

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'] as const;

/** Lets a person answer one review on this terminal, which nothing else may use meanwhile. */
function askHere(review: string): void {
  const args = [join(__dirname, 'cli.js'), 'review', '--only', review];
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  spawnSync(process.execPath, args, { stdio: ['inherit', process.stderr, 'inherit'] });
}

/** Joins this process's streams, terminal and signals to a command that the daemon runs. */
export function relay(socket: Socket, request: RunRequest): Promise<RunResult> {
  const { stdin, stdout, stderr } = process;
  let running = false;
  function sendInput(chunk: Buffer): void {
    if (!writeFrame(socket, CHANNEL.stdin, chunk)) stdin.pause();
  }

  function setRunning(now: boolean): void {
    running = now;
    if (request.terminal) stdin.setRawMode(now);
    if (now) stdin.on('data', sendInput).once('end', () => writeMessage(socket, { type: 'end-input' }));
    else stdin.off('data', sendInput).pause();
  }

  for (const name of FORWARDED) {
    // With nothing running, this leaves; a review of what the command wrote goes on without it.
    process.on(name, () =>
      running ? writeMessage(socket, { type: 'signal', name }) : process.exit(128 + constants.signals[name]),
    );
  }
  for (const stream of [stdout, stderr]) {
    stream.on('drain', () => socket.resume());
    stream.on('error', () => {
      writeMessage(socket, { type: 'signal', name: 'SIGPIPE' });
      socket.resume();
    });
  }
  stdout.on('resize', () =>
    writeMessage(socket, { type: 'resize', columns: stdout.columns, rows: stdout.rows }),
  );
  socket.on('drain', () => running && stdin.resume());

  return new Promise((resolve, reject) => {
    function receive(channel: number, data: Buffer): void {
      if (channel !== CHANNEL.message) {
        const stream = channel === CHANNEL.stdout ? stdout : stderr;
        if (stream.writable && !stream.write(data)) socket.pause();
        return;
      }
      const message = JSON.parse(data.toString()) as DaemonMessage;
      if (message.type === 'started') setRunning(true);
      if (message.type === 'stopped') setRunning(false);
      if (message.type === 'waiting' && message.askHere) {
        askHere(message.review);
      } else if (message.type === 'waiting')
        say(`Airlock: waiting for ${message.review}, in VS Code or \`airlock review\``);
      if (message.type === 'result') {
        stdin.destroy();
        socket.destroy();
        resolve(message.result);
      }
    }

    const read = frameReader(receive);
    let header: Buffer | null = Buffer.alloc(0);
    socket.on('data', (chunk: Buffer) => {
      if (!header) return read(chunk);
      header = Buffer.concat([header, chunk]);
      const end = header.indexOf('\r\n\r\n');
      if (end < 0) return;
      const rest = header.subarray(end + 4);
      header = null;
      read(rest);
    });
    const lost = (): void => reject(new Refusal('the daemon stopped, and the command with it'));
    socket.on('error', lost).on('close', lost);
    watchForHang(socket, () => reject(new Refusal('the daemon hangs. Run `airlock daemon stop`.')));
    socket.write(
      `GET /run HTTP/1.1\r\nHost: airlock\r\nConnection: Upgrade\r\nUpgrade: ${RUN_PROTOCOL}\r\n\r\n`,
    );
    writeMessage(socket, { type: 'start', request });
  });
}
