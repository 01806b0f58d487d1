// Reads policy files, and tells cheaply whether any has changed since. The daemon asks that before every decision, so
// it compares each file's size and times, and reads the content only of a file that has just been written.
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { ReadFile } from '../policy/reading/layer';
import { MAX_POLICY_BYTES } from '../policy/yaml/limits';
import { describeError, errorCode, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { sha256 } from '../support/ids';

/** Timestamps are coarse, so a file that was written this recently could change again with the same ones. */
const TIMESTAMP_RESOLUTION_MS = 50;

export const MISSING = { problem: 'there is no such file' };

export function userPolicyPath(folders: Folders): string {
  return join(folders.config, 'policy.yaml');
}

/** Removes the byte order mark and CRLF line ends, so that a text is the same however an editor or git saved it. */
export function plainText(text: string): string {
  return text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
}

export const readPolicyFile: ReadFile = (path) => {
  try {
    const stats = unlessMissing(() => statSync(path));
    if (!stats) return MISSING;
    if (!stats.isFile()) return { problem: 'this is not a regular file' };
    if (stats.size > MAX_POLICY_BYTES) return { problem: 'a policy file can have at most 1 MiB' };
    return plainText(readFileSync(path, 'utf8'));
  } catch (error) {
    return { problem: describeError(error) };
  }
};

/**
 * Reads the first file of a layer. A file misnamed `.yml` is an error, so that it is not taken for having no policy.
 */
export function readFirstFile(path: string, read: ReadFile): ReturnType<ReadFile> {
  const text = read(path);
  if (text !== MISSING || read(path.replace(/\.yaml$/, '.yml')) === MISSING) return text;
  return { problem: `the policy file must be named ${basename(path)}; rename the .yml file` };
}

/** Records the state of some files, to tell cheaply whether any has changed since. */
export class FileStamps {
  private readonly stamps = new Map<string, { stats: string; content: string | null }>();

  get paths(): string[] {
    return [...this.stamps.keys()];
  }

  /** Call this before reading the file, so that a change during the reading is noticed. */
  add(path: string): void {
    if (this.stamps.has(path)) return;
    const { stats, isJustWritten } = statsOf(path);
    this.stamps.set(path, { stats, content: isJustWritten ? contentOf(path) : null });
  }

  areCurrent(): boolean {
    for (const [path, stamp] of this.stamps) {
      const { stats, isJustWritten } = statsOf(path);
      if (stats !== stamp.stats || (stamp.content !== null && stamp.content !== contentOf(path)))
        return false;
      if (!isJustWritten) stamp.content = null;
    }
    return true;
  }
}

function contentOf(path: string): string {
  return sha256(JSON.stringify(readPolicyFile(path)));
}

function statsOf(path: string): { stats: string; isJustWritten: boolean } {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return { stats: 'missing', isJustWritten: false };
    const { ino, size, mtimeMs, ctimeMs } = stats;
    return {
      stats: `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
      isJustWritten: Date.now() - ctimeMs < TIMESTAMP_RESOLUTION_MS,
    };
  } catch (error) {
    return { stats: errorCode(error) ?? 'failed', isJustWritten: false };
  }
}
