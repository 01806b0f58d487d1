// The files of one draft: for each path that it has changed, the base and what the draft holds now. This is the only
// code that writes the layer. A base is stored before its file, so whatever a crash leaves in the layer has one.
import { dirname, join } from 'node:path';
import { Mutex } from 'async-mutex';
import { tryLstat } from '../sandbox/files';
import type { DraftedFiles } from '../sandbox/sandbox';
import { Refusal } from '../support/errors';
import { mapWithYields, yieldToEventLoop } from '../support/event-loop';
import { isWithin } from '../support/paths';
import { count } from '../support/text';
import type { Change, ChangeSet, Entry } from '../workspace/files/change-set';
import { sameEntry } from '../workspace/files/entries';
import { REAL_FILES } from '../workspace/files/file-view';
import { pointsAtPath } from '../workspace/files/on-disk';
import { copyEntry, sizeOf } from '../workspace/history/stored-changes';
import { nameFullDisk } from '../workspace/landing/full-disk';
import { type Base, Bases, type Role } from './bases';
import { Layer } from './layer';

const MAX_DRAFT_BYTES = 16 * 1024 ** 3;
const MAX_DRAFT_FILES = 500_000;

export interface DraftedFile extends Base {
  after: Entry | null;
  /** Tells one write of the agent's from the next. A merge leaves it as it is. */
  written: number;
  /** Whether it holds what its base does. Such a file stays for the sake of its time, by which builds go. */
  isSame: boolean;
  /** A stamp of the real file, from when that was last compared with the base. */
  compared?: string;
}

/** A change of the draft. `before` counts only where the draft does not have the path yet. */
export interface DraftWrite extends Change {
  role: Role;
}

/** Whether files of this role are somebody's work, and not something that a tool can make again. */
export const isWork = (role: Role | undefined): boolean => role === 'source' || role === 'checkout';

export const changeOf = ({ path, base, after }: DraftedFile): Change => ({ path, before: base, after });

/** Orders paths so that a folder comes before what is in it. */
export const byPath = (one: { path: string }, other: { path: string }): number =>
  one.path < other.path ? -1 : Number(one.path > other.path);

function isSame(path: string, base: Entry | null, after: Entry | null): boolean {
  // A base that was not copied may be gone, and one that is large takes long to compare.
  return !pointsAtPath(path, base) && sameEntry(base, after);
}

/** A real link that the draft has replaced by a folder must not be followed to look for that folder's files. */
const hidesRealFolder = ({ base, after }: DraftedFile): boolean =>
  after?.type !== 'folder' || (base !== null && base.type !== 'folder');

export class DraftFiles implements DraftedFiles {
  /** Whoever reads the files across an await, in order to change them, holds this. */
  readonly lock = new Mutex();
  /** Each is told which paths are about to change, and must not wait. */
  readonly beforeChange = new Set<(paths: string[]) => void>();
  readonly afterChange = new Set<(paths: string[]) => void>();
  /** The folders of the layer that a mounted overlay depends on for as long as it lives. */
  readonly pinned = new Set<string>();
  readonly layer: Layer;
  /** How many commands have the layer mounted. */
  mounts = 0;
  /** Rises with each write of the agent's that a review would have to show or account for. */
  workCount = 0;
  private readonly files = new Map<string, DraftedFile>();
  /** The folders that lead to the files. */
  private readonly parents = new Set<string>();
  private readonly bases: Bases;
  private writes = 0;

  /** `roots` are the real folders that it covers. */
  constructor(
    private readonly folder: string,
    readonly roots: string[],
    private readonly limits = { bytes: MAX_DRAFT_BYTES, files: MAX_DRAFT_FILES },
  ) {
    this.layer = new Layer(folder);
    this.bases = new Bases(join(folder, 'bases'));
    for (const root of roots) this.pinned.add(root);
  }

  /** Reads what an earlier daemon stored. */
  async load(): Promise<void> {
    await this.layer.clearScratch();
    for (const base of [...this.bases.read().values()].sort(byPath)) {
      await yieldToEventLoop();
      const after = this.isBeneathGap(base.path) ? null : this.layer.read(base.path);
      if (after !== undefined && (after ?? base.base)) this.remember(base, after, ++this.writes);
    }
  }

  get all(): DraftedFile[] {
    return [...this.files.values()];
  }

  /** The files that differ from their bases, parents first. */
  get changed(): DraftedFile[] {
    return this.all.filter((file) => !file.isSame).sort(byPath);
  }

  at(path: string): DraftedFile | undefined {
    return this.files.get(path);
  }

  covers(path: string): boolean {
    return this.roots.some((root) => root !== path && isWithin(root, path));
  }

  get folders(): Iterable<string> {
    return this.parents;
  }

  layerOver(folder: string): string | undefined {
    return this.roots.some((root) => isWithin(folder, root)) ? this.layer.prepareFolder(folder) : undefined;
  }

  ignoreFilesOver(folder: string): string | undefined {
    const hasAny = [...this.parents].some(
      (parent) => this.files.get(`${parent}/.gitignore`)?.role === 'source',
    );
    return hasAny ? this.layerOver(folder) : undefined;
  }

  locate(path: string): string {
    const file = this.files.get(path);
    if (file ? !file.after : this.isBeneath(path, hidesRealFolder)) return join(this.folder, 'nothing');
    // The user may have removed a folder in which the draft has files.
    return file || (this.parents.has(path) && !tryLstat(path)) ? this.layer.pathOf(path) : path;
  }

  list(folder: string): string[] {
    if (!this.parents.has(folder) && this.locate(folder) === folder) return REAL_FILES.list(folder);
    const isRealFolder = tryLstat(folder)?.isDirectory();
    const names = [isRealFolder ? REAL_FILES.list(folder) : [], REAL_FILES.list(this.layer.pathOf(folder))];
    return [...new Set(names.flat())].filter((name) => tryLstat(this.locate(join(folder, name))));
  }

  /** Refuses writes that would take the draft past its limits. Writes that make it no larger always pass. */
  requireRoomFor(writes: ChangeSet): void {
    const added = writes.filter(({ path, after }) => after && !this.files.has(path)).length;
    const growth =
      sizeOf(writes.map(({ after }) => after)) -
      sizeOf(writes.map(({ path }) => this.at(path)?.after ?? null));
    const isTooLarge = growth > 0 && sizeOf(this.all.map(({ after }) => after)) + growth > this.limits.bytes;
    if (isTooLarge || (added > 0 && this.files.size + added > this.limits.files))
      throw new Refusal(
        `a draft holds at most ${this.limits.bytes / 1024 ** 3} GiB and ${count(this.limits.files, 'file')}. What it has so far is kept: ask the user to review that, then go on`,
      );
  }

  /** Takes an agent's changes in. A `before` that points at the user's own file was true at `since`. */
  async write(given: DraftWrite[], since: number): Promise<void> {
    this.requireRoomFor(given);
    const writes = this.withParents(given);
    const needsShowing = ({ path, role }: DraftWrite): boolean =>
      isWork(role) || isWork(this.files.get(path)?.role) || (role === 'git' && path.endsWith('/index'));
    if (writes.some(needsShowing)) this.workCount++;
    await this.changing(writes, async () => {
      const bases = writes.flatMap(({ path, before, role }) => {
        const known = this.files.get(path);
        const kept = known?.role === 'source' && !known.isSame ? 'source' : role;
        return known?.role === kept ? [] : { path, base: known ? known.base : before, role: kept };
      });
      const stored = new Map((await this.bases.add(bases, since)).map((base) => [base.path, base]));
      // New content goes in first, so that a crash in the middle of a rename leaves two copies and not none.
      for (const { path, after } of writes.toSorted((a, b) => Number(!a.after) - Number(!b.after))) {
        const base = stored.get(path) ?? this.files.get(path);
        if (base) await this.put(base, after, ++this.writes);
      }
    });
  }

  /** Gives the same writes with content of their own, which `write` may then move. */
  copiesOf(writes: DraftWrite[]): Promise<DraftWrite[]> {
    return mapWithYields(writes, async (write) => ({
      ...write,
      after: await copyEntry(write.path, write.after, this.layer.newScratchPath(), true),
    }));
  }

  /** Gives files new bases, and with `after`, the content that goes with them. The agent's work in them is the same. */
  async rebase(given: (Omit<Base, 'batch'> & { after?: Entry })[]): Promise<void> {
    const merged = given.filter(({ after }) => after);
    await this.changing(merged, async () => {
      // The content goes first here. If a crash left the new base alone, the draft would take the user's save back.
      for (const { path, after } of merged) {
        const file = this.files.get(path);
        if (file && after) await this.put(file, after, file.written);
      }
      for (const base of await this.bases.add(given, Date.now())) {
        const file = this.files.get(base.path);
        if (file) this.remember(base, file.after, file.written);
      }
    });
  }

  /** Takes paths out of the draft, so that the real files show again. */
  async forget(paths: string[]): Promise<void> {
    const files = paths.flatMap((path) => this.files.get(path) ?? []).sort(byPath);
    await this.changing(files, async () => {
      for (const { path, after } of files.toReversed()) {
        await yieldToEventLoop();
        if (after?.type !== 'folder' && !this.isBeneathGap(path)) await this.layer.remove(path);
        else if (after && this.mounts === 0 && !this.pinned.has(path)) this.layer.removeIfEmpty(path);
        this.files.delete(path);
      }
      // A deletion that lay beneath a deleted folder needs a whiteout of its own now.
      for (const { path, after } of files.some(({ base }) => base?.type === 'folder') ? this.changed : [])
        if (!after && !this.isBeneathGap(path)) await this.layer.putWhiteout(path);
    });
  }

  /** Removes what has landed, and what no file needs any more. It does nothing while a command has the layer mounted. */
  async tidy(): Promise<void> {
    if (this.mounts > 0) return;
    await this.forget(this.all.flatMap(({ path, role }) => (role === 'landed' ? path : [])));
    const pinned = [...this.pinned];
    for (const folder of [...this.parents].sort().reverse()) {
      await yieldToEventLoop();
      const isNeeded =
        this.mounts > 0 || this.files.has(folder) || pinned.some((path) => isWithin(folder, path));
      if (!isNeeded && this.layer.removeIfEmpty(folder)) this.parents.delete(folder);
    }
    await this.bases.keepOnly(this.files.values());
  }

  private async changing(changed: { path: string }[], work: () => Promise<void>): Promise<void> {
    const paths = changed.map(({ path }) => path);
    if (paths.length > 0) for (const listener of this.beforeChange) listener(paths);
    try {
      await work();
    } catch (error) {
      throw nameFullDisk(error, this.folder);
    } finally {
      if (paths.length > 0) for (const listener of this.afterChange) listener(paths);
    }
  }

  /** An edit names only its file, and not the folders that it needs. */
  private withParents(writes: DraftWrite[]): DraftWrite[] {
    const all = new Map(writes.map((write) => [write.path, write]));
    for (const { path, after, role } of all.values()) {
      const parent = dirname(path);
      if (after && !all.has(parent) && !tryLstat(this.locate(parent)))
        all.set(parent, {
          path: parent,
          before: null,
          after: { type: 'folder', mode: 0o777 & ~process.umask() },
          role,
        });
    }
    return [...all.values()].sort(byPath);
  }

  private async put(base: Base, after: Entry | null, written: number): Promise<void> {
    await yieldToEventLoop();
    const { path } = base;
    if (after?.type === 'folder') {
      const deleted = REAL_FILES.list(path).filter((name) => this.at(join(path, name))?.after === null);
      return this.remember(base, await this.layer.putFolder(path, after.mode, deleted), written);
    }
    if (after) return this.remember(base, await this.layer.putFile(path, after), written);
    if (!this.isBeneathGap(path)) await (base.base ? this.layer.putWhiteout(path) : this.layer.remove(path));
    if (base.base) this.remember(base, null, written);
    else this.files.delete(path);
  }

  private remember({ path, base, role, batch }: Base, after: Entry | null, written: number): void {
    const same = role === 'landed' || isSame(path, base, after);
    this.files.set(path, { path, base, role, batch, after, written, isSame: same });
    for (let folder = dirname(path); !this.parents.has(folder); folder = dirname(folder))
      this.parents.add(folder);
  }

  /** Whether the draft has deleted a folder above this path, or has put something else in its place. */
  private isBeneathGap(path: string): boolean {
    return this.isBeneath(path, ({ after }) => after?.type !== 'folder');
  }

  private isBeneath(path: string, isWanted: (file: DraftedFile) => boolean): boolean {
    for (let folder = dirname(path); folder.length > 1; folder = dirname(folder)) {
      const file = this.files.get(folder);
      if (file && isWanted(file)) return true;
    }
    return false;
  }
}
