import { lstatSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { unlessMissing } from '../support/errors';
import type { Call } from './call';

/**
 * A sandboxed command's /tmp is the session's temporary folder, so a file tool's /tmp is too. What
 * the host has there under its own name, such as a workspace, keeps its path and is judged by it.
 */
export function inSessionTemp(call: Call, path: string): string {
  const [, top, name, ...rest] = resolve(call.request.cwd, path).split('/');
  if (top !== 'tmp' || !name || call.level === 'checked' || process.platform !== 'linux') return path;
  if (resolve(call.request.cwd, path).startsWith(`${call.root}/`)) return path;
  const mapped = join(call.session.makeTempFolder(), name, ...rest);
  const isSessionFile = unlessMissing(() => lstatSync(mapped).isFile());
  return isSessionFile || !unlessMissing(() => lstatSync(join('/tmp', name))) ? mapped : path;
}
