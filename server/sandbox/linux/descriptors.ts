import type { StdioOptions } from 'node:child_process';
import { openSync, readdirSync, readFileSync } from 'node:fs';
import { ifReachable } from '../files';

const CLOSE_ON_EXEC = 0o2000000;

let inherited: { descriptors: number[]; empty: number } | undefined;

/** Node closes on exec all that it opens itself, so these are what the daemon was started with. */
function findInherited(): number[] {
  return readdirSync('/proc/self/fdinfo')
    .filter((name) => {
      const info = ifReachable(() => readFileSync(`/proc/self/fdinfo/${name}`, 'latin1')) ?? '';
      const flags = /^flags:\s+(\d+)/m.exec(info)?.[1];
      return flags !== undefined && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
    })
    .map(Number);
}

/** `stdio`, with /dev/null in place of any other descriptor that a child would inherit. */
export function onlyDescriptors(stdio: (number | 'pipe' | 'ignore')[]): StdioOptions {
  inherited ??= { descriptors: findInherited(), empty: openSync('/dev/null', 'r') };
  const { descriptors, empty } = inherited;
  return Array.from({ length: Math.max(stdio.length - 1, ...descriptors) + 1 }, (_, number) => {
    const given = stdio[number] ?? 'ignore';
    return given === 'ignore' && descriptors.includes(number) ? empty : given;
  });
}
