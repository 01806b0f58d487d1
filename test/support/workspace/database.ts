import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';

const SELECT = `import sqlite3, sys; print(*(row for row, in sqlite3.connect(sys.argv[1]).execute('select * from rows')))`;

/** Starts a program of the user's that holds `dev.db` open. */
export function startDatabaseProgram(world) {
  const path = world.path('dev.db');
  const { child, output, done } = world.start('python3', [join(import.meta.dirname, 'database.py'), path], {
    input: null,
  });
  return {
    pid: child.pid,
    async insert(row) {
      child.stdin.write(`${row}\n`);
      await expect.poll(() => output.stdout + output.stderr).toContain(`committed ${row}\n`);
    },
    async close() {
      child.stdin.end();
      await done;
    },
    async kill() {
      child.kill('SIGKILL');
      await done;
    },
    /** What a program that opens the database now would find. */
    rows: () => execFileSync('python3', ['-c', SELECT, path], { encoding: 'utf8' }).trim().split(' '),
  };
}
