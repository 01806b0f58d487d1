// Works out what each path holds after a rewind. A text file loses the agents' lines and keeps everybody else's.
// Anything else goes back only if it is still as an agent left it. Git's files depend on each other, so they go back
// together or not at all.
import { dirname } from 'node:path';
import { mapWithYields } from '../../support/event-loop';
import { isBeneath } from '../../support/paths';
import type { Change, ChangeSet, Entry } from '../files/change-set';
import { displayPath, sameEntry } from '../files/entries';
import { checkOnDisk, entryOnDisk, pointsAtPath } from '../files/on-disk';
import { isSameIndex } from '../files/same-git-index';
import { reversed } from '../history/reversal';
import { isSameTime, redateIfUnchanged } from '../history/sealed-contents';
import { findBase } from '../net-changes/file-base';
import { clashOfPacking } from '../repository/landing/clashes';
import { findTouchedRepositories } from '../repository/reading/touched-repositories';
import type { Trail } from './trails';

const GIT_FILE = /[\\/]\.git([\\/]|$)/;

/** Compares by seals alone, since there can be very many by-products and most have no stored copy. */
function isSealedAlike(path: string, one: Entry | null, other: Entry | null): boolean {
  if (one?.type !== 'file' || other?.type !== 'file')
    return one?.type === 'folder' ? other?.type === 'folder' : sameEntry(one, other);
  const isSame = one.hash && other.hash ? one.hash === other.hash : isSameTime(one.modified, other.modified);
  return (isSame && one.size === other.size && one.mode === other.mode) || isSameIndex(path, one, other);
}

export class RewoundFiles {
  changes: ChangeSet = [];
  /** These paths change, and keep edits that are not an agent's. */
  readonly merged = new Set<string>();
  /** These paths stay as somebody else has left them. */
  readonly left = new Set<string>();
  isGitLeft = false;
  private readonly folders = new Map<string, boolean>();

  private constructor(
    private readonly workspace: string,
    private readonly changesOf: (path: string) => Change[],
  ) {}

  static async of(
    workspace: string,
    trails: Trail[],
    changesOf: (path: string) => Change[],
  ): Promise<RewoundFiles> {
    const files = new RewoundFiles(workspace, changesOf);
    const isGits = ({ path }: Trail): boolean =>
      GIT_FILE.test(isBeneath(workspace, path) ? path.slice(workspace.length) : path);
    await mapWithYields(trails, async (trail) => {
      if (isGits(trail)) return;
      const hasFolder = trail.steps.some(
        ({ before, after }) => before?.type === 'folder' || after?.type === 'folder',
      );
      const isWhole = trail.isByProduct || hasFolder || !files.isRealFolder(dirname(trail.path));
      await (isWhole ? files.addWhole(trail) : files.addByLines(trail));
    });
    await files.addGit(trails.filter(isGits));
    files.dropHomeless();
    return files;
  }

  private async addByLines({ path, firstPath, steps }: Trail): Promise<void> {
    const first = steps[0]?.before ?? null;
    const start = { base: first, written: first };
    const everyChange = (): Change[] => this.changesOf(path);
    const { base, disk, differs, damaged } = await findBase(
      { path, start, steps, everyChange },
      displayPath(this.workspace, path),
    );
    if (damaged) throw damaged;
    const isAsAtFirst =
      base?.type === 'file' && 'bytes' in base.content
        ? sameEntry(base, first)
        : isSealedAlike(path, base, first);
    const movesBack = firstPath !== path && disk !== null && !pointsAtPath(path, base);
    if (movesBack)
      this.changes.push({ path, before: disk, after: null }, { path: firstPath, before: null, after: base });
    else if (differs) this.changes.push({ path, before: disk, after: base });
    if (!isAsAtFirst) (movesBack || differs ? this.merged : this.left).add(movesBack ? firstPath : path);
  }

  private async addWhole({ path, steps }: Trail): Promise<void> {
    // Where somebody else replaced it between two calls, it goes back to their version.
    const from = steps.findLastIndex(
      (step, index) => index === 0 || !isSealedAlike(path, steps[index - 1]?.after ?? null, step.before),
    );
    const due = await this.stillDue({
      path,
      before: steps.at(-1)?.after ?? null,
      after: steps[from]?.before ?? null,
    });
    if (due) this.changes.push(...due);
    else this.left.add(path);
  }

  private async addGit(trails: Trail[]): Promise<void> {
    const net = trails.map(({ path, steps }) => ({
      path,
      before: steps[0]?.before ?? null,
      after: steps.at(-1)?.after ?? null,
    }));
    const back = reversed(net);
    const goesBack = new Set(back.map(({ path }) => path));
    const isInterrupted = ({ path, steps }: Trail): boolean =>
      goesBack.has(path) &&
      steps.slice(1).some((step, index) => !isSealedAlike(path, steps[index]?.after ?? null, step.before));
    const due = trails.some(isInterrupted)
      ? [null]
      : await mapWithYields(back, (change) => this.stillDue(change));
    this.isGitLeft = due.includes(null) || (await findTouchedRepositories(back)).some(clashOfPacking);
    if (this.isGitLeft) for (const { path } of trails) this.left.add(path);
    else this.changes = this.changes.concat(due.flatMap((changes) => changes ?? []));
  }

  /** Gives the change if the disk has its `before`, nothing if it has its `after`, and otherwise null. */
  private async stillDue({ path, before, after }: Change): Promise<ChangeSet | null> {
    if (!this.isRealFolder(dirname(path))) return !after ? [] : before ? null : [{ path, before, after }];
    const dated = await redateIfUnchanged(path, before, () => this.changesOf(path));
    if (!(await checkOnDisk(path, dated))) return (await checkOnDisk(path, after)) ? [] : null;
    const isSame = before?.type === 'folder' ? sameEntry(before, after) : isSealedAlike(path, before, after);
    return isSame ? [] : [{ path, before: dated, after }];
  }

  /** Whether this is a folder that no link leads to, so that what is found in it is really at its path. */
  private isRealFolder(path: string): boolean {
    if (path === this.workspace || path === dirname(path)) return true;
    const known =
      this.folders.get(path) ?? (this.isRealFolder(dirname(path)) && entryOnDisk(path)?.type === 'folder');
    this.folders.set(path, known);
    return known;
  }

  /** Puts parents first, and leaves out what would come back beneath a file or a link that somebody has put there. */
  private dropHomeless(): void {
    const afters = new Map(this.changes.map(({ path, after }) => [path, after]));
    const canHold = (folder: string): boolean => {
      if (afters.has(folder))
        return (afters.get(folder)?.type ?? 'folder') === 'folder' && canHold(dirname(folder));
      if (this.isRealFolder(folder)) return true;
      return this.isRealFolder(dirname(folder)) ? !entryOnDisk(folder) : canHold(dirname(folder));
    };
    const isHomeless = ({ path, after }: Change): boolean => after !== null && !canHold(dirname(path));
    for (const { path } of this.changes.filter(isHomeless)) this.left.add(path);
    this.changes = this.changes
      .filter(({ path }) => !this.left.has(path))
      .sort((a, b) => a.path.length - b.path.length);
  }
}
