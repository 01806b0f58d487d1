import { resolve } from 'node:path';
import type { SessionChanges } from '../../protocol/changes';
import type { FileDiff, FileSide } from '../../protocol/reviews';
import { filterWithYields, mapWithYields, yieldToEventLoop } from '../../support/event-loop';
import { Refusal } from '../../support/errors';
import { newId } from '../../support/ids';
import { pointsAtPath } from '../files/on-disk';
import type { Change, ChangeSet, Entry } from '../files/change-set';
import { displayPath, fileEntry, hashOf, kindOf, sideOf, textOf } from '../files/entries';
import { type Accepted, Acceptances } from './acceptances';
import { type FileBase, findBase } from './file-base';
import { Conflict } from '../paths/open-folder';
import type { History } from '../history/history';
import { findHunks, type Hunk, splitLines } from '../files/hunks';
import { inEffect, type Landed, type RevertedCall } from '../history/landings';
import { readHash } from '../files/hashing';
import { intactCopy, requireIntact } from '../history/sealed-contents';
import { type Announce, announceAndRun, announcementsOfRevert } from '../history/announce';
import { changesByPath } from '../history/reversal';

interface FileHistory {
  path: string;
  accepted: Accepted | undefined;
  /** These are the session's changes that are not yet accepted, and the reverts of them, oldest first. */
  steps: (Change & Pick<Landed, 'id' | 'call' | 'doubt'> & { isRevert: boolean })[];
  /** This is the session's own last landing in the file. */
  last: Landed;
  everyChange: () => Change[];
}

/** What is left of one session's changes to a file: from what it would hold without them, to what it holds. */
export interface PendingFile extends Change {
  session: string;
  /** The last landing that is part of it. */
  through: string;
  /** This differs once a person has accepted more of it. */
  state: number | undefined;
  /** Whether some of it may be the person's own. */
  isDoubtful: boolean;
}

export interface HunkRequest {
  session: string;
  path: string;
  /** This is the hash of the file as the person saw it. */
  hash: string;
  line: number;
}

interface HunkInFile {
  file: FileHistory;
  modes: { mode: number; baseMode: number };
  old: string[];
  now: string[];
  hunk: Hunk;
}

const lastStep = ({ steps, last }: FileHistory): string => steps.at(-1)?.id ?? last.id;

/** Describes one side of a diff. The text is left out if the file is large or its stored copy is damaged. */
async function shownSide(path: string, entry: Entry | null): Promise<FileSide | null> {
  if (entry?.type !== 'file' || (!pointsAtPath(path, entry) && intactCopy(entry))) return sideOf(entry);
  const hash = entry.hash ?? (await readHash(entry).catch(() => 'unknown'));
  return { type: 'file', hash, size: entry.size, mode: entry.mode, text: null };
}

type HistoriesBySession = Map<string, Map<string, FileHistory>>;

/** Shows each session of a workspace as one net diff to accept or revert. Nobody else's edits are part of it. */
export class NetChanges {
  private readonly acceptances: Acceptances;

  constructor(
    private readonly history: History,
    private readonly workspace: string,
  ) {
    this.acceptances = new Acceptances(history.folder, workspace);
  }

  /** Lists the sessions that have changes left to look at, newest first. */
  async list(): Promise<SessionChanges[]> {
    const bySession: HistoriesBySession = new Map();
    const gathering = this.gatherInto(bySession);
    while (!gathering.next().done) await yieldToEventLoop();
    const sessions = await mapWithYields(bySession, async ([session, histories]) => {
      const found = await mapWithYields(histories.values(), async (file) => {
        const { base, disk, differs } = await this.baseOf(file, true);
        return differs ? [{ path: this.nameOf(file), kind: kindOf({ before: base, after: disk }) }] : [];
      });
      const { time, agent } = [...histories.values()]
        .map(({ last }) => last)
        .reduce((a, b) => (a.time > b.time ? a : b));
      const files = found.flat();
      return { workspace: this.workspace, session, agent, time: new Date(time).toISOString(), files };
    });
    return sessions.filter(({ files }) => files.length > 0).sort((a, b) => b.time.localeCompare(a.time));
  }

  /** `isWanted` is given the calls that changed the file. A file whose earlier content is lost is left out. */
  async pending(
    isWanted: (session: string, path: string, calls: string[]) => boolean,
  ): Promise<PendingFile[]> {
    const wanted = [...this.bySession()].flatMap(([session, files]) =>
      [...files.values()]
        .filter(({ path, steps }) =>
          isWanted(
            session,
            path,
            steps.map(({ call }) => call),
          ),
        )
        .map((file) => ({ session, file })),
    );
    const found = await mapWithYields(wanted, async ({ session, file }): Promise<PendingFile[]> => {
      const { path, steps, accepted } = file;
      const { base, disk, differs, damaged } = await this.baseOf(file);
      const isLost = damaged ?? (pointsAtPath(path, base) || (base?.type === 'file' && !intactCopy(base)));
      if (!differs || isLost) return [];
      const isDoubtful = steps.some(({ doubt }) => doubt);
      return [
        {
          path,
          before: base,
          after: disk,
          session,
          through: lastStep(file),
          state: accepted?.time,
          isDoubtful,
        },
      ];
    });
    return found.flat().sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** Accepts no more of one session's files than they held when they were listed. */
  acceptAsSeen(files: PendingFile[]): void {
    const [first] = files;
    if (first)
      this.recordAccepted(
        first.session,
        files.map(({ path, through }) => [path, { through }]),
      );
  }

  async diff(session: string, name: string): Promise<FileDiff> {
    const file = this.file(session, name);
    const { base, disk } = await this.baseOf(file);
    return { path: name, before: await shownSide(file.path, base), after: await shownSide(file.path, disk) };
  }

  accept(session: string, names: string[]): void {
    this.recordAccepted(
      session,
      this.files(session, names).map((file) => [file.path, { through: lastStep(file) }]),
    );
  }

  async acceptHunk(request: HunkRequest): Promise<void> {
    const { file, modes, old, now, hunk } = await this.hunk(request);
    const { before, after } = hunk;
    const base = [old.slice(0, before.start), now.slice(after.start, after.end), old.slice(before.end)]
      .flat()
      .join('');
    const at = { landing: lastStep(file), text: now.join(''), ...modes };
    const isAll = base === at.text && modes.mode === modes.baseMode;
    this.recordAccepted(request.session, [
      [file.path, isAll ? { through: at.landing } : { through: file.accepted?.through, base, at }],
    ]);
  }

  /** Takes the session's changes out of these files, and leaves anybody else's in. */
  async revert(session: string, names: string[], announce: Announce): Promise<void> {
    const changes: ChangeSet = [];
    const overwritten = await filterWithYields(this.files(session, names), async (file) => {
      const { base, disk, differs, damaged } = await this.baseOf(file);
      if (damaged) throw damaged;
      if (differs) changes.push({ path: file.path, before: disk, after: base });
      return !differs;
    });
    if (overwritten.length > 0) {
      const shown = overwritten.map((file) => this.nameOf(file));
      throw new Conflict(shown, 'has later edits that a revert would destroy');
    }
    await requireIntact(this.workspace, changes);
    await this.takeBack(session, changes, announce, changes);
  }

  async revertHunk(request: HunkRequest, announce: Announce): Promise<void> {
    const { file, modes, old, now, hunk } = await this.hunk(request);
    const { before, after } = hunk;
    const reverted = [now.slice(0, after.start), old.slice(before.start, before.end), now.slice(after.end)];
    const entry = (lines: string[]): Entry => fileEntry(Buffer.from(lines.join('')), modes.mode);
    const change = { path: file.path, before: entry(now), after: entry(reverted.flat()) };
    await this.takeBack(request.session, [change], announce);
  }

  /** A revert is a landing of its own, so that it can be undone too. `whole` are those changes that leave nothing of the session's in their files. */
  takeBack(session: string, changes: ChangeSet, announce: Announce, whole: ChangeSet = []): Promise<void> {
    const reverts = this.callsWithin(session, whole);
    const paths = changes.map((change) => this.nameOf(change));
    const origin = { workspace: this.workspace, session, call: newId('revert'), agent: '' };
    return announceAndRun(announce, announcementsOfRevert(session, paths, reverts), changes, () =>
      this.history.land(changes, origin, { undoes: [], reverts }),
    );
  }

  /** Lists the calls that changed nothing but these files, and of which nothing was accepted or reverted before. */
  private callsWithin(session: string, changes: ChangeSet): RevertedCall[] {
    const { landings } = this.history;
    const histories = this.bySession().get(session);
    const taken = new Set(
      changes.flatMap(({ path }) => {
        const { steps = [], accepted } = histories?.get(path) ?? {};
        const since = steps.slice(steps.findLastIndex(({ isRevert }) => isRevert) + 1);
        return accepted?.base === undefined ? since.map(({ id }) => `${id} ${path}`) : [];
      }),
    );
    const own = inEffect(landings.of(this.workspace)).filter((one) => one.session === session && !one.undoes);
    const calls = new Set(
      own
        .filter(({ id, changes: all }) => all.some(({ path }) => taken.has(`${id} ${path}`)))
        .map(({ call }) => call),
    );
    return [...calls].flatMap((call) => {
      const files = own
        .filter((landed) => landed.call === call)
        .flatMap((landed) => landings.allChanges(landed).map((change) => ({ ...change, id: landed.id })))
        .filter(({ before, after }) => (after ?? before)?.type !== 'folder');
      const isWithin = files.every(({ id, path }) => taken.has(`${id} ${path}`));
      return isWithin ? { call, paths: [...new Set(files.map((file) => this.nameOf(file)))] } : [];
    });
  }

  private baseOf(file: FileHistory, trustsSizeAndTime = false): Promise<FileBase> {
    const { path, accepted, everyChange } = file;
    const steps = file.steps.filter(({ id }) => id > (accepted?.at?.landing ?? ''));
    const [first] = file.steps;
    const start = { base: first?.before ?? null, written: first?.before ?? null };
    if (accepted?.base !== undefined) {
      const mode = [first?.before, first?.after].find((entry) => entry?.type === 'file')?.mode ?? 0o644;
      start.base = fileEntry(Buffer.from(accepted.base), accepted.at?.baseMode ?? mode);
      if (accepted.at) start.written = fileEntry(Buffer.from(accepted.at.text), accepted.at.mode);
    }
    return findBase({ path, start, steps, everyChange, trustsSizeAndTime }, this.nameOf(file));
  }

  private async hunk({ session, path, hash, line }: HunkRequest): Promise<HunkInFile> {
    const file = this.file(session, path);
    const { base, disk, damaged } = await this.baseOf(file);
    if (damaged) throw damaged;
    if (base?.type === 'file' && base !== disk)
      await requireIntact(this.workspace, [{ path: file.path, before: base, after: null }]);
    const [baseText, text] = [base ? textOf(base) : '', textOf(disk)];
    if (disk?.type !== 'file' || baseText === null || text === null)
      throw new Refusal(`${path} is not text, so it has no hunks`);
    if (hashOf(disk) !== hash) throw new Conflict([path]);
    const [old, now] = [splitLines(baseText), splitLines(text)];
    const hunks = findHunks(old, now);
    // A hunk that only removed lines is found from the line on either side of the gap.
    const hunk =
      hunks.find(({ after }) => after.start <= line && line < after.end) ??
      hunks.find(({ after }) => after.start === after.end && line === after.start) ??
      hunks.find(({ after }) => after.start === after.end && line === after.start - 1);
    if (!hunk) throw new Refusal(`line ${line + 1} of ${path} is not part of a change`);
    const modes = { mode: disk.mode, baseMode: base?.type === 'file' ? base.mode : disk.mode };
    return { file, modes, old, now, hunk };
  }

  private nameOf({ path }: { path: string }): string {
    return displayPath(this.workspace, path);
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

  private bySession(): HistoriesBySession {
    const sessions: HistoriesBySession = new Map();
    Array.from(this.gatherInto(sessions));
    return sessions;
  }

  /** It stops before each change, so that the list, which editors ask for after every landing, can pause there. */
  private *gatherInto(sessions: HistoriesBySession): Generator<void> {
    const findAccepted = this.acceptances.read();
    const landings = this.history.landings.of(this.workspace);
    const changesOf = changesByPath(() => landings.flatMap(({ changes }) => changes));
    for (const landed of inEffect(landings)) {
      const { id, session, call, doubt } = landed;
      const isRevert = landed.undoes !== undefined;
      for (const change of landed.changes) {
        yield;
        const { path, before, after } = change;
        const accepted = findAccepted(session, path);
        if (id <= (accepted?.through ?? '')) continue;
        const files = sessions.get(session) ?? new Map<string, FileHistory>();
        // A folder counts only where it has taken the place of a file, which a revert must bring back.
        const original = (files.get(path)?.steps[0] ?? change).before;
        if ((after ?? before)?.type === 'folder' && (original?.type ?? 'folder') === 'folder') continue;
        if (isRevert && !files.has(path)) continue;
        const file = files.get(path) ?? {
          path,
          accepted,
          steps: [],
          last: landed,
          everyChange: () => changesOf(path),
        };
        file.steps.push({ ...change, id, call, doubt, isRevert });
        if (!isRevert) file.last = landed;
        sessions.set(session, files.set(path, file));
      }
    }
  }

  private recordAccepted(session: string, files: [path: string, Omit<Accepted, 'time'>][]): void {
    this.acceptances.add(session, files, this.history.landings.of(this.workspace)[0]?.time ?? 0);
  }
}
