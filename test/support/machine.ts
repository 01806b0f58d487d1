import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { delimiter, join } from 'node:path';
import { beforeEach } from 'vitest';

export const projectRoot = join(import.meta.dirname, '..', '..');

/** A program from test/support/tools/package.json. */
export const testTool = (name) => join(projectRoot, 'test/support/tools/node_modules/.bin', name);

export const findProgram = (name) =>
  process.env
    .PATH!.split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));

/** Each of these gives the reason why it is not met, or false. */
export const needs = {
  program: (name) => !findProgram(name) && `${name} is not installed`,
  file: (path) => !existsSync(path) && `${path} is missing`,
  root: () => process.getuid?.() !== 0 && 'it needs root',
  offline: () =>
    Object.keys(networkInterfaces()).some((name) => name !== 'lo') &&
    'it runs only in a network namespace with nothing but loopback (Linux, through `npm test`)',
  bubblewrap: () =>
    spawnSync('bwrap', ['--unshare-user', '--ro-bind', '/', '/', 'true']).status !== 0 &&
    'bubblewrap cannot make a user namespace here',
};

/** Skips the enclosing suite's tests with the first unmet reason; in CI, fails them. Returns whether all are met. */
export function requires(...reasons) {
  const reason = reasons.find(Boolean);
  if (!reason) return true;
  beforeEach((context) => {
    if (process.env.CI) throw new Error(`Nothing may be skipped in CI, but ${reason}`);
    context.skip(reason);
  });
  return false;
}
