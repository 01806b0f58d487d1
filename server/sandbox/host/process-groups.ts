import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { ProcessGroupGuard } from './process-group-guard';
import { ifReachable } from '../files';

interface Process {
  pid: number;
  parent: number;
  group: number;
  /** Resident bytes. */
  memory: number;
  /** Milliseconds. */
  cpu: number;
}

let pageBytes: number | undefined;

/** A page has 4 KiB on x64, but 16 KiB or 64 KiB on some ARM systems. */
function pageSize(): number {
  const read = (): string => readFileSync('/proc/self/smaps', 'latin1');
  return (pageBytes ??= Number(/^KernelPageSize: +(\d+) kB/m.exec(ifReachable(read) ?? '')?.[1] ?? 4) * 1024);
}

function linuxProcess(pid: string): Process[] {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  } catch {
    return [];
  }
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (fields[0] === 'Z') return [];
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  const [parent, group] = [Number(fields[1]), Number(fields[2])];
  return [{ pid: Number(pid), parent, group, memory: Number(fields[21]) * pageSize(), cpu: ticks * 10 }];
}

function listProcesses(): Process[] {
  if (process.platform === 'win32') return [];
  if (process.platform === 'linux')
    return readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name))
      .flatMap(linuxProcess);
  return execFileSync('/bin/ps', ['-Ao', 'pid=,ppid=,pgid=,rss=,time='], { encoding: 'latin1' })
    .trim()
    .split('\n')
    .map((line) => {
      const [pid, parent, group, kilobytes, time = ''] = line.trim().split(/\s+/);
      const cpu = time.split(':').reduce((sum, part) => sum * 60 + Number(part), 0) * 1000;
      return {
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        memory: Number(kilobytes) * 1024,
        cpu,
      };
    });
}

/** Returns whether the group had a process to take the signal. */
function signalGroup(group: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, name);
  } catch {
    return false;
  }
}

/** A command's process group, and the groups that its descendants are seen to start. */
export class ProcessGroups {
  private groups: Set<number>;

  constructor(
    private readonly leader: number,
    private readonly guard: ProcessGroupGuard,
  ) {
    this.groups = new Set([leader]);
    this.guard.set(this, this.groups);
  }

  adopt(group: number): void {
    if (group > 1) this.groups.add(group);
  }

  /**
   * Lists the processes of all the groups. Groups that have ended are forgotten, since their numbers can be
   * given out again.
   */
  members(): Process[] {
    if (![...this.groups].some((group) => signalGroup(group, 0))) this.groups.clear();
    const all = this.groups.size === 0 ? [] : listProcesses();
    const members = new Set(all.filter(({ group }) => this.groups.has(group)));
    for (const { pid } of members) for (const other of all) if (other.parent === pid) members.add(other);
    this.groups = new Set([...members].map(({ group }) => group));
    this.guard.set(this, this.groups);
    return [...members];
  }

  signal(name: NodeJS.Signals): void {
    if (process.platform === 'win32') this.kill();
    else signalGroup(this.leader, name);
  }

  /**
   * Kills every process. On Windows, call it only while the first process lives, since its id may be reused.
   */
  kill(): void {
    if (process.platform === 'win32') {
      const program = `${process.env.SystemRoot ?? 'C:\\Windows'}\\System32\\taskkill.exe`;
      try {
        execFileSync(program, ['/pid', String(this.leader), '/t', '/f'], {
          stdio: 'ignore',
          windowsHide: true,
        });
      } catch {
        // It has ended already.
      }
      return;
    }
    this.members();
    for (const group of this.groups) signalGroup(group, 'SIGKILL');
  }
}
