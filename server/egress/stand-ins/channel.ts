// The daemon's end of `stand-in.sh`. A stand-in opens four connections to the proxy's port, each with a line that names
// its command's token, the run and the stream. The control stream then brings the arguments, and takes the exit status
// back. Everything that arrives is the agent's word: a stand-in can only ask, and the gate decides.
import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { describeError } from '../../support/errors';
import { fromAirlock, shellQuote } from '../../support/text';
import script from './stand-in.sh';

/** Linux allows a program about this much in arguments and variables together. */
const MAX_REQUEST_BYTES = 2 * 1024 * 1024;
const OPENING = 'AIRLOCK ';
const STREAMS = ['control', 'stdin', 'stdout', 'stderr'] as const;
const FAILED = 125;

type Streams = Record<(typeof STREAMS)[number], Socket>;

export interface StandInOpening {
  token: string;
  run: string;
  stream: keyof Streams;
}

/** One run of a stand-in. */
export interface StandInRequest {
  /** The token of the command that it runs in. */
  token: string;
  broker: string;
  args: string[];
  /** The working folder and the variables, as they are inside the sandbox. */
  cwd: string;
  env: Record<string, string>;
  /** Starts reading the stand-in's input. Without this call, it is left for whatever reads it next. */
  input(): Readable;
  /** Both are ended once the status is known, so pipe into them with `end: false`. */
  stdout: Writable;
  stderr: Writable;
  /** Aborts when the stand-in has gone. */
  signal: AbortSignal;
}

/** Gives the stand-in's exit status. The message of an error is printed in the sandbox. */
export type ServeStandIn = (request: StandInRequest) => Promise<number>;

/** The text of an executable file that asks this broker. */
export function standInScript(broker: string): string {
  return script.replace('@BROKER@', () => shellQuote(broker));
}

export function standInVariables(port: number, token: string): Record<string, string> {
  return { AIRLOCK_STAND_INS: `${port} ${token}` };
}

/** Whether these first bytes of a connection are, or may yet become, a stand-in's. */
export function mayBeStandIn(bytes: Buffer): boolean {
  return OPENING.startsWith(bytes.toString('latin1', 0, OPENING.length));
}

/** Gives undefined while the opening line is not whole. */
export function parseStandInOpening(bytes: Buffer): { value: StandInOpening; used: number } | undefined {
  const end = bytes.indexOf('\n');
  if (end < 0) return undefined;
  const [, token = '', run = '', name] = bytes.toString('latin1', 0, end).split(' ');
  const stream = STREAMS.find((one) => one === name);
  if (!stream) throw new Error("a stand-in's opening names no stream");
  return { value: { token, run, stream }, used: end + 1 };
}

/** Reads the words of a request, each of which ends in a NUL. The first two count the arguments and the variables. */
async function readWords(control: Socket): Promise<Pick<StandInRequest, 'broker' | 'cwd' | 'args' | 'env'>> {
  const words: string[] = [];
  let [unfinished, length] = ['', 0];
  for await (const text of control
    .setEncoding('utf8')
    .iterator({ destroyOnReturn: false }) as AsyncIterable<string>) {
    if ((length += text.length) > MAX_REQUEST_BYTES) throw new Error('the arguments are too long');
    const [first = '', ...others] = text.split('\0');
    unfinished += first;
    for (const other of others) {
      words.push(unfinished);
      unfinished = other;
    }
    const argumentCount = Number(words[0]);
    if (words.length < 4 || words.length < 4 + argumentCount + Number(words[1])) continue;
    const [, , broker = '', cwd = '', ...rest] = words;
    const pairs = rest.slice(argumentCount).map((pair) => pair.split(/=(.*)/s, 2));
    return {
      broker,
      cwd,
      args: rest.slice(0, argumentCount),
      env: Object.fromEntries(pairs) as Record<string, string>,
    };
  }
  throw new Error('the request was cut short');
}

/** Gathers the connections of each run, and serves the run once all are there. */
export class StandInChannel {
  private readonly gathering = new Map<string, Partial<Streams>>();

  /** `timeout` is how many milliseconds a run may take to open its connections and send its request. */
  constructor(
    private readonly serve: ServeStandIn,
    private readonly timeout: number,
  ) {}

  accept(socket: Socket, { token, run, stream }: StandInOpening): void {
    const key = `${token} ${run}`;
    const streams = this.gathering.get(key) ?? this.startGathering(key);
    if (streams[stream]) return void socket.destroy();
    streams[stream] = socket;
    if (!STREAMS.every((name) => streams[name])) return;
    this.gathering.delete(key);
    void this.run(token, streams as Streams);
  }

  private startGathering(key: string): Partial<Streams> {
    const streams: Partial<Streams> = {};
    this.gathering.set(key, streams);
    setTimeout(() => {
      if (this.gathering.get(key) !== streams) return;
      this.gathering.delete(key);
      for (const socket of Object.values(streams)) socket.destroy();
    }, this.timeout).unref();
    return streams;
  }

  private async run(token: string, { control, stdin, stdout, stderr }: Streams): Promise<void> {
    const gone = new AbortController();
    const abort = (): void => gone.abort();
    // A reader that has left, as `head` does, ends the run as a broken pipe would.
    stdout.resume().once('close', abort);
    stderr.resume();
    let isReading = false;
    const input = (): Readable => {
      if (!isReading) control.write('input\n');
      isReading = true;
      return stdin;
    };
    const impatience = setTimeout(() => control.destroy(), this.timeout);
    let status = FAILED;
    try {
      const words = await readWords(control).finally(() => clearTimeout(impatience));
      control.resume().once('end', abort).once('close', abort);
      status = await this.serve({ token, ...words, input, stdout, stderr, signal: gone.signal });
    } catch (error) {
      if (stderr.writable) stderr.write(`${fromAirlock(describeError(error))}\n`);
    }
    control.write(`exit ${status}\n`);
    for (const socket of [control, stdout, stderr]) socket.destroySoon();
    stdin.destroy();
  }
}
