import type { StdioOptions } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { ifReachable } from '../files';

const CLOSE_ON_EXEC = 0o2000000;

/** Node marks all that it opens itself as close-on-exec, so the rest is what the daemon was started with. */
function findInherited(): number[] {
  return readdirSync('/proc/self/fdinfo')
    .filter((name) => {
      const info = ifReachable(() => readFileSync(`/proc/self/fdinfo/${name}`, 'latin1')) ?? '';
      const flags = /^flags:\s+(\d+)/m.exec(info)?.[1];
      return flags !== undefined && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
    })
    .map(Number);
}

/** Keeps the descriptors that the daemon was started with, which may lead to any file, from reaching a command. */
export class InheritedDescriptors {
  private numbers: number[] | undefined;

  /** Calls `spawn` with `stdio`, extended so that /dev/null replaces every other descriptor that a child would get. */
  without<Child>(stdio: (number | 'pipe' | 'ignore')[], spawn: (stdio: StdioOptions) => Child): Child {
    const inherited = (this.numbers ??= findInherited());
    const empty = openSync('/dev/null', 'r');
    try {
      return spawn(
        Array.from({ length: Math.max(stdio.length - 1, ...inherited) + 1 }, (_, number) => {
          const given = stdio[number] ?? 'ignore';
          return given === 'ignore' && inherited.includes(number) ? empty : given;
        }),
      );
    } finally {
      closeSync(empty);
    }
  }
}
