import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';

/** Its input closes with the daemon, however that ends. It then kills the groups on the last line that it read. */
const SCRIPT =
  'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done';

const guarded = new Map<object, string>();
let input: Writable | undefined;

function start(): Writable {
  const child = spawn('/bin/sh', ['-c', SCRIPT], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.on('error', () => {}).unref();
  return child.stdin.on('error', () => {});
}

/** Sets the process groups of `holder` that must not outlive the daemon. */
export function guardGroups(holder: object, groups: Iterable<number>): void {
  const line = [...groups].join(' ');
  if (process.platform === 'win32' || line === (guarded.get(holder) ?? '')) return;
  if (line) guarded.set(holder, line);
  else guarded.delete(holder);
  (input ??= start()).write(`${[...guarded.values()].join(' ')}\n`);
  if (guarded.size > 0) return;
  input.end();
  input = undefined;
}
