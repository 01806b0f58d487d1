// Machines that share a home folder, as over NFS, share the state folder too. A socket answers only on its own machine,
// so a second machine would take the first one's daemon for dead, and undo its landings and sandboxes. A daemon
// therefore keeps a file fresh that names its machine, and no other machine's daemon starts while it is.
import { closeSync, fstatSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { runFolder } from '../protocol/transport/endpoint';
import { Refusal, unlessMissing } from '../support/errors';
import { oneLine } from '../support/text';

const RENEW_MS = 10_000;
const STALE_MS = 60_000;

const claimPath = (state: string): string => join(runFolder(state), 'machine');

/** The file is opened, because only then does NFS ask its server for the time. */
function readFresh(path: string): { text: string; written: number } {
  const file = openSync(path, 'r');
  try {
    return { text: readFileSync(file, 'utf8'), written: fstatSync(file).mtimeMs };
  } finally {
    closeSync(file);
  }
}

/** The time on the folder's server, whose clock may differ from this machine's. */
function timeIn(state: string): number {
  const path = `${claimPath(state)}.${process.pid}`;
  writeFileSync(path, '');
  try {
    return readFresh(path).written;
  } finally {
    rmSync(path);
  }
}

/**
 * Claims the state folder for this machine, until the function that it returns is called. `onLost` is called if
 * another machine takes it over, as it may while this one sleeps.
 */
export function claimForThisMachine(state: string, onLost: () => void): () => void {
  const [path, name] = [claimPath(state), hostname()];
  const other = unlessMissing(() => readFresh(path));
  if (other?.text && other.text !== name && timeIn(state) < other.written + STALE_MS)
    throw new Refusal(
      `Airlock on ${oneLine(other.text)} is using ${state}. Run \`airlock daemon stop\` there, or set AIRLOCK_HOME to a folder on each machine's own disk and run \`airlock init\`. If that machine is off, wait a minute`,
    );
  writeFileSync(path, name);

  /** A folder that is full or out of reach must not end the daemon. */
  function ifStillOurs(act: () => void): void {
    try {
      const { text } = readFresh(path);
      if (text === name) act();
      else if (text) onLost();
    } catch {
      // The next renewal tries again.
    }
  }
  const timer = setInterval(
    () => ifStillOurs(() => writeFileSync(path, name, { flag: 'r+' })),
    RENEW_MS,
  ).unref();
  return () => {
    clearInterval(timer);
    ifStillOurs(() => rmSync(path));
  };
}
