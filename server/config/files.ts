import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { ReadFile } from '../policy/reading/layer';
import { MAX_POLICY_BYTES } from '../policy/reading/read-yaml';
import { describeError, errorCode, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import { sha256 } from '../support/ids';

/** Timestamps are coarse, so a file this young could change again and keep them. */
const SETTLES_AFTER_MS = 50;

export const MISSING = { problem: 'there is no such file' };

export function userPolicyPath(folders: Folders): string {
  return join(folders.config, 'policy.yaml');
}

/** The same for a file however an editor or git saved it. */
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

/** Reads the first file of a layer. One under the other common extension must not pass for no policy. */
export function readFirstFile(path: string, read: ReadFile): ReturnType<ReadFile> {
  const text = read(path);
  if (text !== MISSING || read(path.replace(/\.yaml$/, '.yml')) === MISSING) return text;
  return { problem: `the policy file must be named ${basename(path)}; rename the .yml file` };
}

/** Remembers how files looked, to tell cheaply whether any has changed since. */
export class Stamps {
  private readonly stamps = new Map<string, { stats: string; content: string | null }>();

  get paths(): string[] {
    return [...this.stamps.keys()];
  }

  /** Call it before reading the file. */
  add(path: string): void {
    if (this.stamps.has(path)) return;
    const { stats, isYoung } = look(path);
    this.stamps.set(path, { stats, content: isYoung ? contentOf(path) : null });
  }

  areCurrent(): boolean {
    for (const [path, stamp] of this.stamps) {
      const { stats, isYoung } = look(path);
      if (stats !== stamp.stats || (stamp.content !== null && stamp.content !== contentOf(path)))
        return false;
      if (!isYoung) stamp.content = null;
    }
    return true;
  }
}

function contentOf(path: string): string {
  return sha256(JSON.stringify(readPolicyFile(path)));
}

function look(path: string): { stats: string; isYoung: boolean } {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return { stats: 'missing', isYoung: false };
    const { ino, size, mtimeMs, ctimeMs } = stats;
    return {
      stats: `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
      isYoung: Date.now() - ctimeMs < SETTLES_AFTER_MS,
    };
  } catch (error) {
    return { stats: errorCode(error) ?? 'failed', isYoung: false };
  }
}
