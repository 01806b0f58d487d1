// Keeps track of the contents that hidden paths have had in one repository: in any commit, stash or reflog, and in
// the index. The whole history is read once. After that only new commits are, and only once git's files have changed.

import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { tryLstat } from '../../sandbox/files';
import { yieldToEventLoop } from '../../support/event-loop';
import type { RepositoryReader } from './repository';

/** The most versions that are tracked for one repository. The newest come first. */
const MAX_HIDDEN_VERSIONS = 20_000;

/** Which paths matter. `key` is the same while `mayHide` gives the same answers. */
export interface Watched {
  key: string;
  mayHide(path: string): boolean;
}

export class HiddenVersions {
  /** The ids that each path has had, for the paths that may be hidden. */
  readonly byPath = new Map<string, Set<string>>();
  /** Ids that a readable file had when they were first seen, such as that of an `.env` copied from its example. */
  readonly shared = new Set<string>();
  /** The paths in `byPath` that the index has. */
  tracked: string[] = [];
  /** The id of each of those that the index has as the last commit does. */
  committed = new Map<string, string>();
  submodules: string[] = [];
  replacements: string[][] = [];
  /** Grows with every change to the above. */
  revision = 0;
  /** Why some versions may be missing. */
  gap: string | null = null;
  private readonly ids = new Set<string>();
  private readonly verdicts = new Map<string, boolean>();
  private readonly tips = new Set<string>();
  private stamp = '';
  private readonly updating = new Mutex();

  constructor(
    readonly reader: RepositoryReader,
    private readonly watched: Watched,
  ) {}

  update(): Promise<void> {
    return this.updating.runExclusive(async () => {
      const stamp = this.reader.stamp();
      if (stamp === this.stamp) return;
      this.stamp = stamp;
      await this.read().catch(() => {
        this.gap = 'git could not read all of it';
      });
    });
  }

  isHidden(id: string): boolean {
    return this.ids.has(id) && !this.shared.has(id);
  }

  /** The ids of the files in the index that agents may read. */
  async readableIds(): Promise<Set<string>> {
    const ids = new Set<string>();
    await this.reader.readIndex((name, id) => this.mayHide(name) || ids.add(id)).catch(() => {});
    return ids;
  }

  private pathOf(name: string): string {
    return join(this.reader.repository.top, name);
  }

  private mayHide(name: string): boolean {
    const verdict = this.verdicts.get(name) ?? this.watched.mayHide(this.pathOf(name));
    this.verdicts.set(name, verdict);
    return verdict;
  }

  private async read(): Promise<void> {
    const { reader } = this;
    const readable = new Map<string, string>();
    const tracked: string[] = [];
    const take = (name: string, ids: string[]): void => {
      if (this.mayHide(name)) for (const id of ids) this.add(this.pathOf(name), id, readable.get(id));
    };
    const staged: [string, string][] = [];
    const listing = reader.readIndex((name, id) =>
      this.mayHide(name) ? staged.push([name, id]) : readable.set(id, name),
    );
    const [submodules, tips] = await Promise.allSettled([listing, reader.tips()]);
    for (const [name, id] of staged) {
      await yieldToEventLoop();
      tracked.push(this.pathOf(name));
      take(name, [id]);
    }
    this.tracked = tracked;
    await this.readCommitted(staged);
    if (submodules.status === 'fulfilled')
      this.submodules = submodules.value.map((name) => this.pathOf(name));
    if (tips.status === 'rejected') throw tips.reason;

    const fresh = tips.value.filter((id) => !this.tips.has(id));
    if (fresh.length > 0) await reader.readHistory(fresh, [...this.tips], take);
    for (const id of fresh) this.tips.add(id);
    const replacements = this.ids.size > 0 ? await reader.replacements() : [];
    if (replacements.join() !== this.replacements.join()) this.revision++;
    this.replacements = replacements;
  }

  private async readCommitted(staged: [name: string, id: string][]): Promise<void> {
    // Git fails where there is no commit yet.
    const changed = staged.length > 0 ? await this.reader.stagedNames().catch(() => null) : null;
    const committed = staged.flatMap(([name, id]) =>
      changed?.has(name) === false ? [[this.pathOf(name), id] as const] : [],
    );
    if (committed.join() !== [...this.committed].join()) this.revision++;
    this.committed = new Map(committed);
  }

  private add(path: string, id: string, readableName: string | undefined): void {
    const versions = this.byPath.get(path) ?? new Set();
    if (versions.has(id)) return;
    if (this.ids.size >= MAX_HIDDEN_VERSIONS) {
      this.gap = `it holds more than ${MAX_HIDDEN_VERSIONS} versions of hidden files`;
      return;
    }
    if (!this.ids.has(id) && readableName && tryLstat(this.pathOf(readableName))) this.shared.add(id);
    this.ids.add(id);
    this.byPath.set(path, versions.add(id));
    this.revision++;
  }
}
