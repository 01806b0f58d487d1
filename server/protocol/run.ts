import type { Writable } from 'node:stream';

/** `airlock run` upgrades an HTTP request to this protocol, which is a stream of frames each way. */
export const RUN_PROTOCOL = 'airlock-run';

/** The language of a command's text. */
export const SHELLS = ['bash', 'powershell'] as const;
export type Shell = (typeof SHELLS)[number];

/** The shell of an agent that has one tool for commands, and runs them in PowerShell on Windows. */
export const systemShell = (): Shell => (process.platform === 'win32' ? 'powershell' : 'bash');

export const SPENT_TICKET = 'this command has run already, or the daemon has restarted. Send it again.';

/** The hook event by which `airlock run --from-shell` shows the daemon a command of an agent's shell. */
export const SHELL_EVENT = 'ShellCommand';

/**
 * The command runs with a ticket, is refused, or is left to the shell because it is a step of its set-up or the
 * user's own.
 */
export type ShellAnswer = { ticket: string } | { stop: string } | { leave: 'setup' | 'own' };

/** The same frames can go through two named pipes: `up` to the daemon, and `down` from it. */
export function pipePaths(pipes: string): { up: string; down: string } {
  return { up: `${pipes}.up`, down: `${pipes}.down` };
}

export interface RunRequest {
  /** Names a command that a hook has admitted. Without one, the request needs the reviewer's credential. */
  ticket?: string;
  credential?: string;
  argv: string[];
  session?: string;
  agent?: string;
  /** The draft that it runs in, in a session of its own. */
  draft?: string;
  traceFiles?: boolean;
  cwd: string;
  env: Record<string, string>;
  umask: number;
  terminal: { columns: number; rows: number } | null;
  /** Whether a person typed it, and so can be asked on its terminal. */
  attended: boolean;
}

export interface RunResult {
  status: number;
  /** Whether the command, or any of its changes, was refused. */
  refused: boolean;
  /** Whether anything at all was refused, or the teardown failed. */
  hadRefusalOrFailedTeardown: boolean;
  /** This is set where Airlock itself failed. */
  failed: boolean;
  notes: string[];
  /** Where the command's shell ended up. */
  cwd: string | null;
}

export type ClientMessage =
  | { type: 'start'; request: RunRequest }
  | { type: 'end-input' }
  | { type: 'signal'; name: NodeJS.Signals }
  | { type: 'resize'; columns: number; rows: number };

export type DaemonMessage =
  | { type: 'heartbeat' }
  /** The command runs, and takes input, until `stopped`. */
  | { type: 'started' }
  | { type: 'stopped' }
  | { type: 'waiting'; review: string; askHere: boolean }
  /** What takes long, or null once nothing does. Only an attended request gets these. */
  | { type: 'progress'; text: string | null }
  | { type: 'result'; result: RunResult };

export const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, message: 3 } as const;
const HEADER_BYTES = 5;
const MAX_FRAME_BYTES = 8 * 1024 * 1024;

/** Returns false where the writer should wait for `drain`. */
export function writeFrame(socket: Writable, channel: number, data: Buffer): boolean {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt8(channel);
  header.writeUInt32BE(data.length, 1);
  return socket.write(Buffer.concat([header, data]));
}

export function writeMessage(socket: Writable, message: ClientMessage | DaemonMessage): void {
  writeFrame(socket, CHANNEL.message, Buffer.from(JSON.stringify(message)));
}

/** Returns a listener for a socket's data, which calls `receive` with each whole frame. */
export function frameReader(receive: (channel: number, data: Buffer) => void): (chunk: Buffer) => void {
  let pending: Buffer = Buffer.alloc(0);
  return (chunk) => {
    pending = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    while (pending.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + pending.readUInt32BE(1);
      if (end > MAX_FRAME_BYTES) throw new Error(`a frame is larger than ${MAX_FRAME_BYTES} bytes`);
      if (pending.length < end) return;
      const frame = pending;
      pending = pending.subarray(end);
      receive(frame.readUInt8(), frame.subarray(HEADER_BYTES, end));
    }
  };
}
