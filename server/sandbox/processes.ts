import { readdirSync, readFileSync } from 'node:fs';
import { ifReachable } from './files';

export interface ProcessFacts {
  pid: number;
  parent: number;
  name: string;
  /** The process id with the start time, which no later process with that id shares. */
  identity: string;
}

/**
 * Reads a file of /proc/PID. It is empty where the process has ended, is another user's, or the system is not
 * Linux.
 */
function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

export function describeProcess(pid: number): ProcessFacts | undefined {
  const [, name, rest] = /^\d+ \((.*)\) ([^Z].*)$/s.exec(readProcess(pid, 'stat')) ?? [];
  if (name === undefined || rest === undefined) return undefined;
  const fields = rest.split(' ');
  return { pid, parent: Number(fields[1]), name, identity: `${pid} ${fields[19]}` };
}

export function processWords(pid: number, file: 'cmdline' | 'environ'): string[] {
  return readProcess(pid, file).split('\0');
}

/** Lists a process and its ancestors, the nearest first. */
export function lineageOf(pid: number): ProcessFacts[] {
  const facts = describeProcess(pid);
  return facts ? [facts, ...lineageOf(facts.parent)] : [];
}

/** Lists a process's descendants, the nearest first. */
export function descendantsOf(pid: number): number[] {
  const found = [pid];
  for (const parent of found)
    for (const thread of ifReachable(() => readdirSync(`/proc/${parent}/task`)) ?? [])
      found.push(...(readProcess(parent, `task/${thread}/children`).match(/\d+/g) ?? []).map(Number));
  return found.slice(1);
}

/** The ids that a process has, in the daemon's process namespace and in each one that lies within that. */
export function idsOf(pid: number): number[] {
  return (/^NSpid:\s+(.+)$/m.exec(readProcess(pid, 'status'))?.[1] ?? '').split(/\s+/).map(Number);
}

/** The processes that were given this folder, or something in it, as an argument. */
export function processesNaming(folder: string): number[] {
  if (process.platform !== 'linux') return [];
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 0 && processWords(pid, 'cmdline').some((word) => word.startsWith(folder)));
}
