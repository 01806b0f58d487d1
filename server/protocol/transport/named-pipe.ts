// On Windows the daemon listens on a named pipe. Every user can list pipes, and can take the name of one whose server
// has gone. So each daemon makes up a name and two passwords, and keeps them in the user's own profile. A client sends
// the first password, and sends nothing more until the server has answered with the second.
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { homedir } from 'node:os';
import { isAbsolute, join, relative } from 'node:path';
import { Refusal, unlessMissing } from '../../support/errors';
import { HUNG_AFTER_MS, runFolder } from './endpoint';

/** The name and each password are this many hexadecimal digits. */
const DIGITS = 64;
const PREFIX = '\\\\.\\pipe\\airlock-';

export function pipeRecordPath(state: string): string {
  return join(runFolder(state), 'pipe');
}

/** Windows ignores a folder's mode, and lets other users read most folders outside a profile. */
export function requirePrivateState(state: string): void {
  const isIn = (folder: string | undefined): boolean => {
    const way = folder ? relative(folder, state) : '..';
    return !isAbsolute(way) && !/^\.\.([\\/]|$)/.test(way);
  };
  if (!isIn(homedir()) && !isIn(process.env.LOCALAPPDATA))
    throw new Refusal(
      `other users may be able to read ${state}. Unset AIRLOCK_HOME, or set it to a folder in ${homedir()}`,
    );
}

/** Gives the password that the other side sends, or null where it leaves first. What follows stays to be read. */
function receivePassword(socket: Socket): Promise<Buffer | null> {
  return new Promise((resolve) => {
    function end(password: Buffer | null): void {
      socket.off('readable', read).off('close', closed);
      resolve(password?.length === DIGITS ? password : null);
    }
    function read(): void {
      const password = socket.read(DIGITS) as Buffer | null;
      if (password) end(password);
    }
    const closed = (): void => end(null);
    socket.on('readable', read).on('close', closed);
  });
}

/** Serves a new pipe, and hands `accept` each connection that has given the password. */
export function servePipe(state: string, accept: (socket: Socket) => void, prefix = PREFIX): Server {
  // Only the daemon needs this module, and every hook would otherwise wait for it.
  const { randomBytes, timingSafeEqual } = process.getBuiltinModule('node:crypto');
  const secret = (): string => randomBytes(DIGITS / 2).toString('hex');
  const [address, ofClient, ofServer] = [prefix + secret().slice(DIGITS / 2), secret(), secret()];
  writeFileSync(pipeRecordPath(state), [address, ofClient, ofServer, process.pid].join('\n'), {
    mode: 0o600,
  });
  async function admit(socket: Socket): Promise<void> {
    socket.on('error', () => socket.destroy());
    const timer = setTimeout(() => socket.destroy(), HUNG_AFTER_MS).unref();
    const given = await receivePassword(socket);
    clearTimeout(timer);
    if (!given || !timingSafeEqual(given, Buffer.from(ofClient))) return void socket.destroy();
    socket.write(ofServer);
    accept(socket);
  }
  return createServer((socket) => void admit(socket)).listen(address);
}

/** The daemon's process runs and its pipe is open, but nothing answers. */
export class SilentPipe extends Refusal {}

/** Another user's process cannot be signalled, and so does not count. */
function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Connects to the user's own daemon. Gives null where nothing listens, or where something else does. */
export async function dialPipe(state: string): Promise<Socket | null> {
  const record = unlessMissing(() => readFileSync(pipeRecordPath(state), 'utf8')) ?? '';
  const [address, ofClient, ofServer, pid] = record.split('\n');
  // Once the daemon has gone, whatever has taken its pipe's name is not even tried.
  if (!address || !ofClient || !ofServer || !isRunning(Number(pid))) return null;
  const socket = connect(address).on('error', () => socket.destroy());
  let isSilent = false;
  const timer = setTimeout(() => {
    isSilent = true;
    socket.destroy();
  }, HUNG_AFTER_MS);
  socket.write(ofClient);
  const given = await receivePassword(socket);
  clearTimeout(timer);
  if (given?.toString() === ofServer) return socket;
  socket.destroy();
  if (isSilent) throw new SilentPipe('the daemon hangs. Run `airlock daemon stop`.');
  return null;
}
