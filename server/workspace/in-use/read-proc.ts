import { constants, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { yieldToEventLoop } from '../../support/event-loop';
import type { UsingProgram } from './using-program';

/** A process may end or close a file while it is inspected, and other users' processes cannot be inspected at all. */
function ifStillThere<Result>(inspect: () => Result): Result | undefined {
  try {
    return inspect();
  } catch {
    return undefined;
  }
}

const readText = (path: string): string => ifStillThere(() => readFileSync(path, 'utf8')) ?? '';
const programOf = (pid: number): string => readText(`/proc/${pid}/comm`).trim();

/** Returns the device and inode of a plain file, in the notation of `/proc/locks`. */
function identityOf(path: string): string | undefined {
  const stats = ifStillThere(() => statSync(path, { bigint: true }));
  if (!stats?.isFile()) return undefined;
  const major = (stats.dev >> 8n) & 0xfffn;
  const minor = (stats.dev & 0xffn) | ((stats.dev >> 12n) & 0xfff00n);
  const hex = (number: bigint): string => number.toString(16).padStart(2, '0');
  return `${hex(major)}:${hex(minor)}:${stats.ino}`;
}

function writesOrLocks(pid: number, descriptor: string): boolean {
  const info = readText(`/proc/${pid}/fdinfo/${descriptor}`);
  const flags = Number.parseInt(/^flags:\s*(\d+)/m.exec(info)?.[1] ?? '0', 8);
  return (flags & (constants.O_WRONLY | constants.O_RDWR)) !== 0 || /^lock:/m.test(info);
}

/** Finds the programs on Linux. Files are matched by inode, since a program in a container has other paths for them. */
export async function programsByProc(paths: string[]): Promise<UsingProgram[]> {
  const byIdentity = new Map<string | undefined, string>();
  for (const path of paths) {
    await yieldToEventLoop();
    byIdentity.set(identityOf(path), path);
  }
  byIdentity.delete(undefined);

  const names = new Set(paths.map((path) => basename(path)));
  const using: UsingProgram[] = [];
  for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
    await yieldToEventLoop();
    for (const descriptor of ifStillThere(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      // The name is compared first, because a `stat` of some other file can hang on a network volume.
      if (!names.has(basename(ifStillThere(() => readlinkSync(link)) ?? ''))) continue;
      const path = byIdentity.get(identityOf(link));
      if (path && writesOrLocks(pid, descriptor)) using.push({ path, pid, program: programOf(pid) });
    }
  }

  // Locks are public, so they also show another user's program, such as a database server.
  for (const [, pid, identity] of readText('/proc/locks').matchAll(/ (-?\d+) (\w+:\w+:\d+) /g)) {
    const path = byIdentity.get(identity);
    if (path) using.push({ path, pid: Number(pid), program: programOf(Number(pid)) });
  }
  return using;
}
