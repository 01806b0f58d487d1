// A hidden file that git tracks is also in git's objects. Three things keep that content from an agent, and none
// touches the repository:
//
// - git's commands that print content run through `git.sh`, and see substitutes (`substitutes.ts`);
// - a command's output is filtered, for what git or another program reads all the same (`gate/hidden/output-filter.ts`);
// - a copy under another name is judged as the hidden file (`other-names.ts`).
//
// This file finds what those three need, and keeps it until a repository or the policy changes.

import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { tryLstat } from '../../sandbox/files';
import { findRepository } from '../../workspace/repository/git';
import { RepositoryReader } from './repository';
import { HiddenVersions, type Watched } from './versions';
import { type Extent, findWithheld, type Withheld } from './withheld';

const CACHED_POLICIES = 4;

/** What one command may not see. `key` is the same while `extentOf` gives the same answers. */
export interface Hiding {
  watched: Watched;
  key: string;
  extentOf: (path: string) => Extent | null;
  /** Whether it can open hidden files in the workspace, as where nothing confines it. */
  isUnconfined: boolean;
  /** Whether it waits until the whole history has been read, however long that takes. */
  waits: boolean;
}

export interface Committed extends Withheld {
  /** The hidden files in the indexes that the command can open. */
  working: string[];
  /** Why some versions may be missing. */
  gaps: string[];
}

/** How long other commands wait for the first reading of a history, which goes on without them. */
const FIRST_READING_MS = 5000;

interface Repositories {
  byTop: Map<string, HiddenVersions>;
  /** Resolves a while after the first reading began. */
  overdue: Promise<unknown>;
  isRead: boolean;
}

export class CommittedContent {
  private readonly repositories = new LRUCache<string, Repositories>({ max: CACHED_POLICIES });
  private readonly withheld = new LRUCache<string, Promise<Withheld>>({ max: CACHED_POLICIES });

  constructor(
    private readonly root: string,
    private readonly home: string,
  ) {}

  async find(hiding: Hiding): Promise<Committed> {
    const { watched, extentOf, isUnconfined } = hiding;
    const known: Repositories = this.repositories.get(watched.key) ?? {
      byTop: new Map(),
      overdue: delay(FIRST_READING_MS, null, { ref: false }),
      isRead: false,
    };
    this.repositories.set(watched.key, known);
    const reading = this.read(this.root, known.byTop, watched, new Set()).then(() => (known.isRead = true));
    await (hiding.waits || known.isRead ? reading : Promise.race([reading, known.overdue]));

    const sources = [...known.byTop.values()].map((versions) => ({
      versions,
      working: isUnconfined ? versions.tracked.filter((path) => extentOf(path)) : [],
    }));
    const states = sources.map(({ versions, working }) => [
      versions.revision,
      working.map((path) => tryLstat(path)?.ctimeMs),
    ]);
    const key = JSON.stringify([watched.key, hiding.key, states]);
    const withheld = this.withheld.get(key) ?? findWithheld(sources, extentOf);
    this.withheld.set(key, withheld);
    withheld.catch(() => this.withheld.delete(key));
    const gaps = sources.flatMap(({ versions }) => versions.gap ?? []);
    return {
      ...(await withheld),
      working: sources.flatMap(({ working }) => working),
      gaps: known.isRead ? gaps : [...gaps, 'its older commits are still being read'],
    };
  }

  /** Reads the repository that holds a folder, and those of its submodules. */
  private async read(
    folder: string,
    byTop: Map<string, HiddenVersions>,
    watched: Watched,
    seen: Set<string>,
  ): Promise<void> {
    const repository = findRepository(folder);
    if (!repository || seen.has(repository.top)) return;
    seen.add(repository.top);
    const versions =
      byTop.get(repository.top) ??
      new HiddenVersions(new RepositoryReader(repository, this.root, this.home), watched);
    byTop.set(repository.top, versions);
    await versions.update();
    for (const path of versions.submodules)
      if (tryLstat(path)?.isDirectory() && tryLstat(join(path, '.git')))
        await this.read(path, byTop, watched, seen);
  }
}
