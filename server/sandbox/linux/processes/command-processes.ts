// Tells which processes in a session's namespace belong to one command. They are those in the command's user
// namespace: every child inherits it, and the filter of system calls lets no process make or enter another.

import { closeSync, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { errorCode } from '../../../support/errors';
import { ifReachable } from '../../files';
import type { ProcessNamespace } from './process-namespace';

/** How often the list of processes is read again, while processes keep ending before they can be identified. */
const LISTING_ROUNDS = 20;
/** After this many rounds of signals, a command that still makes new processes takes its whole namespace with it. */
const KILL_ROUNDS = 25;
const KILL_ROUND_MILLISECONDS = 20;
const POLL_MILLISECONDS = 100;

const processIds = (proc: string): string[] =>
  (ifReachable(() => readdirSync(proc)) ?? []).filter((name) => /^\d+$/.test(name));

/** Stands for the namespace of a process that the daemon may not inspect, as one that runs an unreadable program. */
const UNKNOWN = 'unknown';

/** Undefined where the process has ended. */
function userNamespaceOf(proc: string, pid: string): string | undefined {
  try {
    return readlinkSync(`${proc}/${pid}/ns/user`);
  } catch (error) {
    return errorCode(error) === 'EACCES' ? UNKNOWN : undefined;
  }
}

export class CommandProcesses {
  /** Keeps the user namespace alive. Otherwise the kernel would give its number to the next one that anybody makes. */
  private readonly descriptor: number;
  private readonly userNamespace: string;
  private isKilled = false;
  private isClosed = false;

  /** `firstPid` is the command's first process as the host numbers it, which leads its process group. */
  constructor(
    private readonly namespace: ProcessNamespace,
    private readonly firstPid: number,
  ) {
    this.descriptor = openSync(`/proc/${firstPid}/ns/user`, 'r');
    this.userNamespace = readlinkSync(`/proc/self/fd/${this.descriptor}`);
  }

  get proc(): string {
    return this.namespace.proc;
  }

  /** The ids of the command's processes, as the session's commands see them. */
  list(): string[] {
    if (this.isClosed) return [];
    return processIds(this.proc).filter((pid) => userNamespaceOf(this.proc, pid) === this.userNamespace);
  }

  /**
   * False only where no process of the command is left. A process could start a child and end between the listing
   * and the look at it, so the list is read until it holds nothing new.
   */
  anyLeft(): boolean {
    const seen = new Set<string>();
    for (let round = 0; round < LISTING_ROUNDS; round++) {
      const namespaces = processIds(this.proc)
        .filter((pid) => !seen.has(pid) && seen.add(pid))
        .map((pid) => userNamespaceOf(this.proc, pid));
      if (namespaces.includes(this.userNamespace) || namespaces.includes(UNKNOWN)) return true;
      if (round > 0 && !namespaces.includes(undefined)) return false;
    }
    return true;
  }

  /** Signals the command's process group. Call it only while the first process lives, since its id may be reused. */
  signalGroup(name: NodeJS.Signals): void {
    ifReachable(() => process.kill(-this.firstPid, name));
  }

  kill(): void {
    this.isKilled = true;
    if (this.isClosed) return;
    // Only the host's /proc gives the ids by which the daemon can signal them.
    for (const pid of processIds('/proc')) {
      if (userNamespaceOf('/proc', pid) !== this.userNamespace) continue;
      // A whole group is signalled in one step, which no process can outrun. No group reaches beyond the command.
      const stat = ifReachable(() => readFileSync(`/proc/${pid}/stat`, 'latin1')) ?? '';
      const group = Number(stat.slice(stat.lastIndexOf(')')).split(' ')[3]);
      ifReachable(() => process.kill(group > 1 ? -group : Number(pid), 'SIGKILL'));
    }
  }

  /** Resolves with whether any process is left after `milliseconds`. Once killed, they are waited for to the end. */
  async outlast(milliseconds: number): Promise<boolean> {
    const deadline = performance.now() + milliseconds;
    let killRounds = 0;
    for (let wait = 2; this.anyLeft(); wait = Math.min(wait * 2, POLL_MILLISECONDS)) {
      if (!this.isKilled && performance.now() >= deadline) return true;
      if (this.isKilled && ++killRounds > KILL_ROUNDS) await this.namespace.close();
      else if (this.isKilled) this.kill();
      await delay(this.isKilled ? KILL_ROUND_MILLISECONDS : Math.min(wait, deadline - performance.now()));
    }
    return false;
  }

  /** Call it once no process is left. */
  close(): void {
    if (!this.isClosed) closeSync(this.descriptor);
    this.isClosed = true;
  }
}
