import { execFile } from 'node:child_process';
import { closeSync, constants, fstatSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Session, TICKET_VALID_MS } from '../../gate';
import { pipePaths } from '../../protocol/run';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { type Runner, serveFrames } from './frames';

/** The daemon's own PATH is never used, because a workspace's `node_modules/.bin` may come first in it. */
const PATH = '/usr/bin:/bin:/run/current-system/sw/bin';

function openPipe(path: string, direction: number): Socket {
  const fd = openSync(path, direction | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  if (!fstatSync(fd).isFIFO()) {
    closeSync(fd);
    throw new Refusal(`${path} is not a pipe`);
  }
  const readable = direction === constants.O_RDONLY;
  return new Socket({ fd, readable, writable: !readable });
}

/**
 * Serves one `airlock run --pipes`, and returns that option's value. A sandbox that forbids sockets and makes
 * every file read-only can still use named pipes. These lie among Airlock's own files, where its
 * sandboxes and file rules do not reach, and lose their names once the caller has spoken.
 */
export async function offerPipes(
  session: Session,
  run: Runner,
  pipes = join(dirname(session.makeTempFolder()), newId('pipe')),
): Promise<string> {
  mkdirSync(dirname(pipes), { recursive: true, mode: 0o700 });
  const { up, down } = pipePaths(pipes);
  await promisify(execFile)('mkfifo', ['-m', '600', up, down], { env: { PATH } });
  const from = openPipe(up, constants.O_RDONLY);

  const giveUp = (): void => void from.destroy();
  const expiry = setTimeout(giveUp, TICKET_VALID_MS).unref();
  // Each pipe gets a signal of its own, since Node warns of a leak where more than ten listen to one.
  const ended = AbortSignal.any([session.ended]);
  ended.addEventListener('abort', giveUp);
  function withdraw(): void {
    clearTimeout(expiry);
    ended.removeEventListener('abort', giveUp);
    for (const path of [up, down]) rmSync(path, { force: true });
  }

  from.on('error', giveUp).once('close', withdraw);
  from.once('data', (head: Buffer) => {
    try {
      const to = openPipe(down, constants.O_WRONLY);
      withdraw();
      serveFrames(from, to, head, run);
    } catch {
      // The caller has left already. If not, it finds its own end closed.
      giveUp();
    }
  });
  return pipes;
}
