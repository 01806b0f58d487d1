import { join, resolve } from 'node:path';
import type { SessionChanges } from '../protocol/changes';
import type { FileDiff } from '../protocol/reviews';
import { Refusal } from '../support/errors';
import { fileNameFor, newId } from '../support/ids';
import { readRecord, writeRecord } from '../support/records';
import { entryOnDisk, isItself, isOnDisk } from './apply-plan';
import type { Change, ChangeSet, Entry, FileEntry } from './change-set';
import { displayPath, fileEntry, hashOf, kindOf, sameEntry, sideOf, textOf } from './entries';
import { Conflict } from './held-folder';
import type { Announce, History } from './history';
import { findHunks, type Hunk, splitLines } from './hunks';
import { inEffect } from './landings';
import { mergeText } from './text-edits';

const FORMAT = 1;

/** What a person has kept of one session's changes to one file. */
interface Kept {
  /** Its changes up to this landing are kept. */
  through?: string;
  /** The text to compare with, where single hunks were kept. */
  base?: string;
  time: number;
}

interface FileHistory {
  path: string;
  /** Oldest first. */
  changes: ChangeSet;
  base: Entry | null;
  /** Whether `base` has kept hunks in it. */
  rebased: boolean;
  last: { id: string; time: number; agent: string };
}

export interface HunkRequest {
  session: string;
  path: string;
  /** Of the file that the person looked at. */
  hash: string;
  line: number;
}

/** One workspace's sessions, each as a net diff to keep or revert. */
export class NetChanges {
  private readonly keptPath: string;

  constructor(
    private readonly history: History,
    private readonly workspace: string,
  ) {
    this.keptPath = join(history.folder, 'kept', `${fileNameFor(workspace)}.json`);
  }

  /** Newest first. */
  list(): SessionChanges[] {
    const sessions = [...this.bySession()].flatMap(([session, histories]) => {
      const files = [...histories.values()].flatMap(({ path, base }) => {
        const disk = entryOnDisk(path);
        const kind = kindOf({ before: base, after: disk });
        return sameEntry(base, disk) ? [] : [{ path: displayPath(this.workspace, path), kind }];
      });
      const { time, agent } = [...histories.values()]
        .map(({ last }) => last)
        .reduce((a, b) => (a.time > b.time ? a : b));
      return files.length > 0
        ? [{ workspace: this.workspace, session, agent, time: new Date(time).toISOString(), files }]
        : [];
    });
    return sessions.sort((a, b) => b.time.localeCompare(a.time));
  }

  diff(session: string, name: string): FileDiff {
    const { path, base } = this.file(session, name);
    return { path: name, before: sideOf(base), after: sideOf(entryOnDisk(path)) };
  }

  keep(session: string, names: string[]): void {
    const files = this.files(session, names);
    this.note(
      session,
      files.map(({ path, last }) => [path, { through: last.id }]),
    );
  }

  keepHunk(request: HunkRequest): void {
    const { file, old, now, hunk } = this.hunk(request);
    const base = old.toSpliced(
      hunk.before.start,
      hunk.before.end - hunk.before.start,
      ...now.slice(hunk.after.start, hunk.after.end),
    );
    const isAll = base.join('') === now.join('');
    const { through } = this.kept()[`${request.session} ${file.path}`] ?? {};
    this.note(request.session, [
      [file.path, isAll ? { through: file.last.id } : { through, base: base.join('') }],
    ]);
  }

  /** Takes the session's changes out of these files, and leaves anybody else's in. */
  async revert(session: string, names: string[], announce: Announce): Promise<void> {
    const files = this.files(session, names);
    await this.takeBack(session, () => files.map((file) => this.reversal(file)), announce);
    this.note(
      session,
      files.map(({ path, last }) => [path, { through: last.id }]),
    );
  }

  revertHunk(request: HunkRequest, announce: Announce): Promise<void> {
    return this.takeBack(
      request.session,
      () => {
        const { file, disk, old, now, hunk } = this.hunk(request);
        const text = now.toSpliced(
          hunk.after.start,
          hunk.after.end - hunk.after.start,
          ...old.slice(hunk.before.start, hunk.before.end),
        );
        return [
          {
            path: file.path,
            before: fileEntry(Buffer.from(now.join('')), disk.mode),
            after: fileEntry(Buffer.from(text.join('')), disk.mode),
          },
        ];
      },
      announce,
    );
  }

  /** A revert is a landing of its own, so that it can be undone too. */
  private async takeBack(session: string, describe: () => ChangeSet, announce: Announce): Promise<void> {
    const changes = describe();
    await announce({
      session,
      call: null,
      paths: changes.map(({ path }) => displayPath(this.workspace, path)),
    });
    await this.history.land(
      changes,
      { workspace: this.workspace, session, call: newId('revert'), agent: '' },
      { undoes: [] },
    );
  }

  private reversal({ path, changes, base, rebased }: FileHistory): Change {
    const steps = rebased ? [{ path, before: base, after: changes.at(-1)?.after ?? null }] : changes;
    const disk = entryOnDisk(path);
    const diskText = textOf(disk);
    const conflict = new Conflict(
      [displayPath(this.workspace, path)],
      'has later edits that a revert would destroy',
    );
    if (disk?.type !== 'file' || diskText === null || steps.some(({ after }) => isItself(path, after))) {
      const last = steps.at(-1)?.after ?? null;
      const unbroken = steps
        .slice(1)
        .every(({ before }, index) => sameEntry(before, steps[index]?.after ?? null));
      if (!unbroken || !isOnDisk(path, last)) throw conflict;
      return { path, before: last, after: base };
    }

    const before = fileEntry(Buffer.from(diskText), disk.mode);
    let entry: Entry | null = before;
    for (const step of steps.toReversed()) {
      if (sameEntry(entry, step.after)) {
        entry = step.before;
        continue;
      }
      const [written, now, earlier] = [step.after, entry, step.before].map(textOf);
      const merged =
        typeof written === 'string' &&
        typeof now === 'string' &&
        typeof earlier === 'string' &&
        mergeText(written, now, earlier);
      if (!merged || merged.conflict) throw conflict;
      entry = fileEntry(Buffer.from(merged.text), disk.mode);
    }
    return { path, before, after: entry };
  }

  private hunk({ session, path, hash, line }: HunkRequest): HunkInFile {
    const file = this.file(session, path);
    const disk = entryOnDisk(file.path);
    const [baseText, text] = [file.base ? textOf(file.base) : '', textOf(disk)];
    if (disk?.type !== 'file' || baseText === null || text === null)
      throw new Refusal(`${path} is not text, so it has no hunks`);
    if (hashOf(disk) !== hash) throw new Conflict([path]);
    const [old, now] = [splitLines(baseText), splitLines(text)];
    const hunks = findHunks(old, now);
    // A hunk that only removed lines is found from the line on either side of the gap.
    const hunk =
      hunks.find(({ after }) => after.start <= line && line < after.end) ??
      hunks.find(
        ({ after }) => after.start === after.end && (line === after.start || line === after.start - 1),
      );
    if (!hunk) throw new Refusal(`line ${line + 1} of ${path} is not part of a change`);
    return { file, disk, old, now, hunk };
  }

  private file(session: string, name: string): FileHistory {
    return this.files(session, [name])[0] as FileHistory;
  }

  private files(session: string, names: string[]): FileHistory[] {
    const histories = this.bySession().get(session);
    return names.map((name) => {
      const file = histories?.get(resolve(this.workspace, name));
      if (!file) throw new Refusal(`this session has no changes to ${name}`);
      return file;
    });
  }

  private bySession(): Map<string, Map<string, FileHistory>> {
    const kept = this.kept();
    const sessions = new Map<string, Map<string, FileHistory>>();
    for (const { id, time, agent, session, changes, undoes } of inEffect(
      this.history.landings.of(this.workspace),
    )) {
      for (const change of undoes ? [] : changes) {
        const { path, before, after } = change;
        const { through = '', base } = kept[`${session} ${path}`] ?? {};
        if (id <= through || (after ?? before)?.type === 'folder') continue;
        const files = sessions.get(session) ?? new Map<string, FileHistory>();
        const mode = [before, after].find((entry) => entry?.type === 'file')?.mode ?? 0o644;
        const file = files.get(path) ?? {
          path,
          changes: [] as ChangeSet,
          base: base === undefined ? before : fileEntry(Buffer.from(base), mode),
          rebased: base !== undefined,
        };
        file.changes.push(change);
        sessions.set(session, files.set(path, { ...file, last: { id, time, agent } }));
      }
    }
    return sessions;
  }

  private kept(): Record<string, Kept> {
    return readRecord<{ kept: Record<string, Kept> }>(this.keptPath, FORMAT)?.kept ?? {};
  }

  private note(session: string, files: [string, Omit<Kept, 'time'>][]): void {
    const oldest = this.history.landings.of(this.workspace)[0]?.time ?? 0;
    const kept = Object.fromEntries(Object.entries(this.kept()).filter(([, { time }]) => time >= oldest));
    for (const [path, what] of files) kept[`${session} ${path}`] = { ...what, time: Date.now() };
    writeRecord(this.keptPath, FORMAT, { kept });
  }
}

interface HunkInFile {
  file: FileHistory;
  disk: FileEntry;
  old: string[];
  now: string[];
  hunk: Hunk;
}
