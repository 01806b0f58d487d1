// An agent may write git's objects and refs unreviewed, so it can put any content in a commit. Only the commits that
// somebody else's refs lead to say that a content is the user's. This remembers, while the daemon runs, which
// values of refs came from agents, and which the user's remotes have listed.
import { LRUCache } from 'lru-cache';
import { changedRefs, Refs, type Root, STASH } from '../reading/refs';
import type { TouchedRepository } from '../reading/touched-repositories';
import { WrittenObjects } from './written-objects';

/** Where an older one has been forgotten, a pull of it asks. */
const REMEMBERED_REMOTE_TIPS = 50_000;

interface RepositoryRefs {
  /** The values that agents gave refs, each as `keyOf` spells it. */
  byAgents: Set<string>;
  /** The values of somebody else's that an agent has replaced or deleted since, by the same keys. */
  displaced: Map<string, Root>;
}

/** A stash keeps its key as newer ones push it down the list. */
const keyOf = ({ ref, id }: Root): string => `${ref.startsWith('stash@') ? STASH : ref} ${id}`;

function rootsOf(refs: Refs, names: Set<string>): Root[] {
  return [...names].flatMap((ref) => {
    if (ref === STASH) return refs.stashes();
    const id = refs.id(ref);
    return id ? [{ id, ref }] : [];
  });
}

export class RefOrigins {
  /**
   * The commits and stashes that alone hold what left the user's files without a review. No session may destroy one
   * as its own.
   */
  readonly keepers = new Set<string>();
  readonly writtenObjects = new WrittenObjects();
  private readonly byFolder = new Map<string, RepositoryRefs>();
  private readonly remoteTips = new LRUCache<string, true>({
    maxSize: REMEMBERED_REMOTE_TIPS,
    sizeCalculation: () => 1,
  });

  /** Call it for an id that the daemon itself has read from one of the user's remotes. */
  noteRemoteTip(id: string): void {
    this.remoteTips.set(id, true);
  }

  /** Picks the tips that a remote has listed. They lose their names, since none of them is a branch of the user's. */
  fromRemotesAmong(tips: Root[]): Root[] {
    return tips.filter(({ id }) => this.remoteTips.has(id)).map(({ id }) => ({ id, ref: 'a remote' }));
  }

  /** Call it for each change set of an agent's, before any other could be judged against the result. */
  async note(all: TouchedRepository[]): Promise<void> {
    for (const touched of all) {
      const { folder } = touched;
      this.writtenObjects.note(touched);
      const { byAgents, displaced } = this.of(folder);
      const [before, after] = [new Refs(touched.before, folder), new Refs(touched.after, folder)];
      if (!touched.before.isGitFolder(folder)) {
        for (const root of await after.tips()) byAgents.add(keyOf(root));
        continue;
      }
      const { refs, logs } = await changedRefs(touched);
      const names = new Set([...refs.keys(), ...logs.keys()]);
      const old = new Map(rootsOf(before, names).map((root) => [keyOf(root), root]));
      const fresh = new Set(rootsOf(after, names).map(keyOf));
      for (const [key, root] of old) if (!fresh.has(key) && !byAgents.has(key)) displaced.set(key, root);
      for (const key of fresh) if (!old.has(key)) byAgents.add(key);
    }
  }

  /** Picks the tips of a git folder that no agent set, and adds those that agents have moved on from. */
  trustedAmong(folder: string, tips: Root[]): Root[] {
    const { byAgents, displaced } = this.of(folder);
    return [...tips.filter((root) => !byAgents.has(keyOf(root))), ...displaced.values()];
  }

  private of(folder: string): RepositoryRefs {
    const known = this.byFolder.get(folder) ?? {
      byAgents: new Set<string>(),
      displaced: new Map<string, Root>(),
    };
    this.byFolder.set(folder, known);
    return known;
  }
}
