import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type EditorWrite, MAX_REPORTED_BYTES } from '../../protocol/editor-writes';
import { entryOnDisk } from '../files/on-disk';
import { canonicalOrSame } from '../paths/canonical';
import type { Entry } from '../files/change-set';
import { fileEntry, readEntry, sameEntry, textOf } from '../files/entries';
import type { KnownWrites } from './known-writes';
import { asModelsSeeIt, restoreEndings } from '../files/text-edits';

/** When a folder is pasted, only this many of its entries are recorded as the person's. */
const MAX_CREATED = 1000;

/** A deletion or a move acts on a link itself, whereas a save follows it. */
const withRealFolder = (path: string): string => join(canonicalOrSame(dirname(path)), basename(path));

function entryNow(path: string): Entry | null {
  const entry = entryOnDisk(path);
  return entry?.type === 'file' && entry.size > MAX_REPORTED_BYTES
    ? { ...entry, asOf: Date.now() }
    : readEntry(path);
}

function noteSave(known: KnownWrites, save: EditorWrite & { kind: 'save' }): void {
  const path = canonicalOrSame(save.path);
  const disk = entryNow(path);
  if (disk?.type !== 'file') return;
  const text = textOf(disk);
  const after =
    text === null || save.text === undefined || asModelsSeeIt(text) === asModelsSeeIt(save.text)
      ? disk
      : fileEntry(Buffer.from(restoreEndings(save.text, text)), disk.mode);
  const before =
    typeof save.before === 'string' ? fileEntry(Buffer.from(save.before, 'base64'), disk.mode) : save.before;
  // Saving what a command wrote, unchanged, does not make it the person's.
  if (before === undefined || !sameEntry(before, after))
    known.add([{ kind: 'write', path, before, after }], 'editor');
}

function noteCreation(known: KnownWrites, root: string): void {
  const paths = [root];
  for (const path of paths) {
    const after = entryNow(path);
    if (after) known.add([{ kind: 'write', path, before: undefined, after }], 'editor');
    const names = after?.type === 'folder' ? readdirSync(path) : [];
    paths.push(...names.slice(0, MAX_CREATED - paths.length).map((name) => join(path, name)));
  }
}

/** Tells the commands that are running what a person has just done in an editor. */
export function noteEditorWrites(known: KnownWrites, writes: EditorWrite[]): void {
  for (const write of writes) {
    if (write.kind === 'saving') known.saves.begin(canonicalOrSame(write.path));
    else if (write.kind === 'save') known.saves.end(canonicalOrSame(write.path));
    if (write.kind === 'saving' || !known.hasOpenLogs) continue;
    if (write.kind === 'save') noteSave(known, write);
    else if (write.kind === 'create') noteCreation(known, withRealFolder(write.path));
    else {
      const path = withRealFolder(write.path);
      const [from, to] = write.kind === 'move' ? [withRealFolder(write.from), path] : [path, null];
      known.add([{ kind: 'move', path: from, to }], 'editor');
    }
  }
}
