import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { yieldToEventLoop } from '../../../support/event-loop';
import { unlessMissing } from '../../../support/errors';
import { entryOnDisk } from '../../files/on-disk';
import type { ChangeSet, Entry } from '../../files/change-set';
import { bytesOf } from '../../files/entries';

/**
 * Shows the files as they are on one side of a change set, whether or not it has landed. With no changes, it shows
 * the disk.
 */
export class ChangeSetSide {
  private readonly entries = new Map<string, Entry | null>();
  private readonly names = new Map<string, string[]>();

  constructor(changes: ChangeSet = [], side: 'before' | 'after' = 'after') {
    for (const { path, [side]: entry } of changes) {
      this.entries.set(path, entry);
      const siblings = this.names.get(dirname(path));
      if (siblings) siblings.push(basename(path));
      else this.names.set(dirname(path), [basename(path)]);
    }
  }

  /** Whether the change set, and not the disk, says what is at `path`. */
  isChanged(path: string): boolean {
    return this.entries.has(path);
  }

  entry(path: string): Entry | null {
    const entry = this.entries.get(path);
    return entry === undefined ? entryOnDisk(path) : entry;
  }

  bytes(path: string): Buffer | undefined {
    const entry = this.entry(path);
    return entry?.type === 'file' && entry.size >= 0 ? unlessMissing(() => bytesOf(entry)) : undefined;
  }

  text(path: string): string | undefined {
    return this.bytes(path)?.toString();
  }

  list(folder: string): string[] {
    const onDisk = unlessMissing(() => readdirSync(folder)) ?? [];
    const all = new Set([...onDisk, ...(this.names.get(folder) ?? [])]);
    return [...all].filter((name) => this.entries.get(join(folder, name)) !== null);
  }

  /** Lists the files and links at or beneath `name` in `folder`, relative to `folder` and with `/`. */
  async files(folder: string, name: string): Promise<string[]> {
    const found: string[] = [];
    const waiting = [name];
    for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
      await yieldToEventLoop();
      const type = this.entry(join(folder, next))?.type;
      if (type === 'folder')
        for (const child of this.list(join(folder, next))) waiting.push(`${next}/${child}`);
      else if (type) found.push(next);
    }
    return found;
  }

  /** Whether git would take this folder for a repository's. */
  isGitFolder(folder: string): boolean {
    if (!this.entry(join(folder, 'HEAD'))) return false;
    return ['objects', 'refs'].every((name) => (this.entry(join(folder, name))?.type ?? 'file') !== 'file');
  }
}
