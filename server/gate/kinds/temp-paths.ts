import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { tryLstat } from '../../sandbox/files';
import { Refusal, unlessMissing } from '../../support/errors';
import { isBeneath, isWithin } from '../../support/paths';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { bytesOf, readEntry } from '../../workspace/files/entries';
import { throughOpenFolder } from '../../workspace/paths/open-folder';
import type { Call } from '../call';

/** The kernel's limit, less room for a folder before it or a name after it. */
const MAX_PATH_BYTES = 3800;
const MAX_NAME_BYTES = 255;

/** Whether the file system would refuse even to look for this path. */
export function isImpossiblePath(path: string): boolean {
  const isLonger = (text: string, bytes: number): boolean => Buffer.byteLength(text) > bytes;
  return (
    path.includes('\0') ||
    isLonger(path, MAX_PATH_BYTES) ||
    path.split(/[\\/]/).some((name) => isLonger(name, MAX_NAME_BYTES))
  );
}

/**
 * A sandboxed command's /tmp is the session's temporary folder, so a file tool's /tmp is too. What
 * the host has there under its own name, such as a workspace, keeps its path and is judged by it.
 */
export function inSessionTemp(call: Call, path: string): string {
  const [, top, name, ...rest] = resolve(call.request.cwd, path).split('/');
  if (top !== 'tmp' || !name || call.level === 'checked' || process.platform !== 'linux') return path;
  if (isImpossiblePath(path) || resolve(call.request.cwd, path).startsWith(`${call.root}/`)) return path;
  // A confined agent has a /tmp of its own, in which it keeps the long outputs of its commands.
  if (call.request.ownFiles?.some((own) => isWithin(own.path, path))) return path;
  const mapped = join(call.session.makeTempFolder(), name, ...rest);
  const isSessionFile = unlessMissing(() => lstatSync(mapped).isFile());
  return isSessionFile || !unlessMissing(() => lstatSync(join('/tmp', name))) ? mapped : path;
}

function isInTemp({ session }: Call, path: string): boolean {
  const folder = canonicalOrSame(session.tempFolder);
  return path === folder || isBeneath(folder, path);
}

/** Whether what a confined agent's own process writes at this path reaches the real file. */
export function isRealToAgent(call: Call, path: string): boolean {
  return isInTemp(call, path) || call.session.confinedAgent?.attachment?.own.isLasting(path) === true;
}

/**
 * Whether the agent's own tool, which runs unconfined, might reach another file by `written` than the `resolved`
 * one that was judged. It may drop `..` before it follows links, or a sandboxed process may swap a link in.
 */
export function mayLeadElsewhere(call: Call, written: string, resolved: string): boolean {
  const asSpelled = resolve(call.request.cwd, written);
  if (written.split(/[\\/]/).includes('..') && canonicalOrSame(asSpelled) !== resolved) return true;
  return call.session.sandboxes.busy && (isInTemp(call, resolved) || asSpelled !== resolved);
}

/** Gives a path that the agent's tool can safely read: the one that was written, the one that it leads to, or a private copy. */
export function safePathToRead(call: Call, written: string, resolved: string): string {
  const isShown = call.session.confinedAgent?.shows(resolved) ?? true;
  if (isShown ? !mayLeadElsewhere(call, written, resolved) : !tryLstat(resolved)) return written;
  if (isShown && !isInTemp(call, resolved)) return resolved;
  const entry = unlessMissing(() => throughOpenFolder(resolved, readEntry));
  if (entry?.type !== 'file') {
    const advice = isShown
      ? 'While a command is running, search temporary folders from the shell.'
      : 'In a draft, search folders outside the workspace from the shell.';
    throw new Refusal(`${written} is not a file. ${advice}`);
  }
  const copy = join(dirname(call.session.tempFolder), 'copies', basename(resolved));
  mkdirSync(dirname(copy), { recursive: true });
  writeFileSync(copy, bytesOf(entry));
  return copy;
}
