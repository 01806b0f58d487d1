// An ordinary user cannot make control groups everywhere, so limits are kept by looking: ten times a second,
// the daemon adds up what a command's processes use. The disk is measured by walking folders, which is slow,
// so that is done only when free space has dropped by enough to matter.

import { readdirSync, readFileSync, statfsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Limits } from '../../protocol/sandbox-plan';
import { yieldToEventLoop } from '../../support/event-loop';
import { ifReachable, tryLstat } from '../files';
import type { CommandProcesses } from './processes/command-processes';

const POLL_MILLISECONDS = 100;
/** Another program may free as much as the command fills, so free space alone cannot be relied on. */
const FULL_DISK_CHECK_MILLISECONDS = 10_000;
/** /proc counts time in hundredths of a second. */
const TICK_MILLISECONDS = 10;

export interface WatchedCommand {
  processes: CommandProcesses;
  /** The folders that the command's writes go to, all on one file system. */
  folders: [string, ...string[]];
  startedAt: number;
  limits: Limits;
}

/** The processor time of a command's processes that have no parent among them, in ticks, by process id. */
type TicksOfOrphans = Map<string, number>;

async function overProcessLimits(
  { processes, limits }: WatchedCommand,
  orphans: TicksOfOrphans,
): Promise<keyof Limits | undefined> {
  const { proc } = processes;
  const pids = processes.list();
  if (pids.length > limits.processes) return 'processes';

  const read = (pid: string, file: string): string =>
    ifReachable(() => readFileSync(`${proc}/${pid}/${file}`, 'latin1')) ?? '';
  const kilobytes = (text: string, field: RegExp): number => Number(field.exec(text)?.[1] ?? 0) * 1024;
  let ticks = 0;
  const resident = new Map<string, number>();
  for (const pid of pids) {
    await yieldToEventLoop();
    const stat = read(pid, 'stat');
    // After the name come the process's own times, and those of the children that it has waited for.
    const fields = stat.slice(stat.lastIndexOf(')')).split(' ');
    const own = fields.slice(12, 16).reduce((sum, field) => sum + Number(field), 0);
    // Nobody waits for an orphan, so its time would be lost when it ends.
    if (Number(fields[2]) <= 1) orphans.set(pid, own);
    else ticks += own;
    resident.set(pid, kilobytes(read(pid, 'status'), /^VmRSS:\s+(\d+)/m));
  }
  for (const own of orphans.values()) ticks += own;
  if (ticks * TICK_MILLISECONDS > limits.cpu) return 'cpu';
  if ([...resident.values()].reduce((sum, size) => sum + size, 0) <= limits.memory) return undefined;

  // That sum counts shared pages many times. The exact sum is slow to get, so it is read only now.
  let exact = 0;
  for (const [pid, size] of resident) {
    await yieldToEventLoop();
    exact += kilobytes(read(pid, 'smaps_rollup'), /^Pss:\s+(\d+)/m) || size;
  }
  return exact > limits.memory ? 'memory' : undefined;
}

async function bytesWritten(folders: string[], since: number): Promise<number> {
  let total = 0;
  const waiting = [...folders];
  for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
    for (const name of ifReachable(() => readdirSync(folder)) ?? []) {
      await yieldToEventLoop();
      const stats = tryLstat(`${folder}/${name}`);
      if (stats?.isDirectory()) waiting.push(`${folder}/${name}`);
      if (stats && stats.ctimeMs >= since) total += stats.blocks * 512;
    }
  }
  return total;
}

/** Resolves with the first limit that a command's processes pass. Rejects once `signal` is aborted. */
export async function watchLimits(watched: WatchedCommand, signal: AbortSignal): Promise<keyof Limits> {
  const { folders, limits, startedAt } = watched;
  const freeSpace = (): number => {
    const { bavail, bsize } = statfsSync(folders[0]);
    return bavail * bsize;
  };
  let measured = { used: 0, free: freeSpace(), due: Date.now() + FULL_DISK_CHECK_MILLISECONDS };
  const orphans: TicksOfOrphans = new Map();
  for (;;) {
    await delay(POLL_MILLISECONDS, undefined, { signal });
    const exceeded = await overProcessLimits(watched, orphans);
    if (exceeded) return exceeded;

    const [free, now] = [freeSpace(), Date.now()];
    if (measured.used + measured.free - free <= limits.disk && now < measured.due) continue;
    const used = await bytesWritten(folders, startedAt);
    if (used > limits.disk) return 'disk';
    measured = { used, free, due: now + Math.max(FULL_DISK_CHECK_MILLISECONDS, 100 * (Date.now() - now)) };
  }
}
