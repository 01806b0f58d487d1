import { constants as files, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import { watchForHang } from '../../client/watchdog';
import {
  CHANNEL,
  type DaemonMessage,
  frameReader,
  pipePaths,
  RUN_PROTOCOL,
  type RunRequest,
  type RunResult,
  SPENT_TICKET,
  writeFrame,
  writeMessage,
} from '../../protocol/run';
import { describeError, errorCode, Refusal } from '../../support/errors';
import { say } from '../output';
import { ProgressLine } from '../progress-line';

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'] as const;

const NEWLINE = 0x0a;

const UNKNOWN_RESULT =
  'The command had ended, and its changes may have landed. Look at the files before you run it again.';

/** The two directions of a connection to the daemon. */
export interface DaemonStreams {
  from: Socket;
  to: Socket;
}

/** Opens the named pipes that a caller uses in an agent's own sandbox, where it may open no socket. */
export function openPipes(pipes: string): DaemonStreams {
  const { up, down } = pipePaths(pipes);
  const open = (path: string, flag: number): number => openSync(path, flag | files.O_NONBLOCK);
  try {
    const from = new Socket({ fd: open(down, files.O_RDONLY), writable: false });
    return { from, to: new Socket({ fd: open(up, files.O_WRONLY), readable: false }) };
  } catch (error) {
    throw new Refusal(
      ['ENOENT', 'ENXIO'].includes(errorCode(error) ?? '')
        ? SPENT_TICKET
        : `the agent's own sandbox keeps this command from Airlock's pipes: ${describeError(error)}. Ask to run it outside that sandbox; it still runs in Airlock's.`,
    );
  }
}

/** Lets a person answer one review on this terminal, which nothing else may use meanwhile. */
function askHere(review: string): void {
  const args = [join(__dirname, 'cli.js'), 'review', '--only', review];
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  spawnSync(process.execPath, args, { stdio: ['inherit', process.stderr, 'inherit'] });
}

/** Joins this process's streams, terminal and signals to a command that the daemon runs. */
export function relay({ from, to }: DaemonStreams, request: RunRequest): Promise<RunResult> {
  const { stdin, stdout, stderr } = process;
  let running = false;
  let hasEnded = false;
  let isMidLine = false;
  let hasSaidItWaits = false;
  const progress = new ProgressLine();
  /** An agent reads both streams as one, so Airlock's words must not run on from the command's. */
  function startLine(): void {
    if (isMidLine && stderr.writable) stderr.write('\n');
    isMidLine = false;
  }
  // Once the command has ended, its changes may have landed without a word of it getting here.
  function unanswered(what: string): Refusal {
    progress.show(null);
    return new Refusal(hasEnded ? `${what} ${UNKNOWN_RESULT}` : what);
  }
  function sendInput(chunk: Buffer): void {
    if (!writeFrame(to, CHANNEL.stdin, chunk)) stdin.pause();
  }

  function setRunning(now: boolean): void {
    running = now;
    if (request.terminal) stdin.setRawMode(now);
    if (now) stdin.on('data', sendInput).once('end', () => writeMessage(to, { type: 'end-input' }));
    else stdin.off('data', sendInput).pause();
  }

  process.on('exit', () => progress.show(null));
  for (const name of FORWARDED) {
    // With no command running, this process exits. A review of what the command wrote goes on without it.
    process.on(name, () =>
      running ? writeMessage(to, { type: 'signal', name }) : process.exit(128 + constants.signals[name]),
    );
  }
  for (const stream of [stdout, stderr]) {
    stream.on('drain', () => from.resume());
    stream.on('error', () => {
      writeMessage(to, { type: 'signal', name: 'SIGPIPE' });
      from.resume();
    });
  }
  stdout.on('resize', () => writeMessage(to, { type: 'resize', columns: stdout.columns, rows: stdout.rows }));
  to.on('drain', () => running && stdin.resume());

  return new Promise((resolve, reject) => {
    function receive(channel: number, data: Buffer): void {
      if (channel !== CHANNEL.message) {
        const stream = channel === CHANNEL.stdout ? stdout : stderr;
        isMidLine = data.at(-1) !== NEWLINE;
        if (stream.writable && !stream.write(data)) from.pause();
        return;
      }
      const message = JSON.parse(data.toString()) as DaemonMessage;
      if (message.type === 'heartbeat') return;
      // While the command runs, the terminal is its own.
      const busyWith = message.type === 'progress' && !running ? message.text : null;
      if (busyWith !== null) startLine();
      progress.show(busyWith);
      if (message.type === 'started') setRunning(true);
      if (message.type === 'stopped') setRunning(false);
      hasEnded ||= message.type === 'stopped';
      if (message.type === 'waiting' && message.askHere) {
        askHere(message.review);
      } else if (message.type === 'waiting') {
        startLine();
        hasSaidItWaits = true;
        say(`Airlock: waiting for ${message.review}, in VS Code or \`airlock review\``);
      }
      if (message.type === 'result') {
        const { notes, failed, hadRefusalOrFailedTeardown } = message.result;
        if (notes.length > 0) startLine();
        // A model reads all of the output at once, and would take the review to be waiting still.
        if (hasSaidItWaits && request.ticket && !failed && !hadRefusalOrFailedTeardown)
          say('Airlock: it was approved.');
        stdin.destroy();
        from.destroy();
        to.destroy();
        resolve(message.result);
      }
    }

    const read = frameReader(receive);
    const overHttp = from === to;
    let header: Buffer | null = overHttp ? Buffer.alloc(0) : null;
    from.on('data', (chunk: Buffer) => {
      if (!header) return read(chunk);
      header = Buffer.concat([header, chunk]);
      const end = header.indexOf('\r\n\r\n');
      if (end < 0) return;
      const rest = header.subarray(end + 4);
      header = null;
      read(rest);
    });
    const lost = (): void =>
      reject(unanswered(hasEnded ? 'the daemon stopped.' : 'the daemon stopped, and the command with it'));
    from.on('error', lost).on('close', lost);
    // The daemon may stop reading while its result is still on the way.
    to.on('error', () => {});
    watchForHang(from, () => reject(unanswered('the daemon hangs. Run `airlock daemon stop`.')));
    if (overHttp)
      to.write(
        `GET /run HTTP/1.1\r\nHost: airlock\r\nConnection: Upgrade\r\nUpgrade: ${RUN_PROTOCOL}\r\n\r\n`,
      );
    writeMessage(to, { type: 'start', request });
  });
}
