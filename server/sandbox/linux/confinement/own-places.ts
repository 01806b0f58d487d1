// An agent needs its settings and its login, and must store its conversations. But its settings also name programs that
// it runs, unconfined, the next time that it is started outside a draft. So its folder is an overlay whose writes are
// thrown away, and only what its definition names gets out of that.
import { closeSync, constants, copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { isWithin } from '../../../support/paths';
import type { ChangeSet } from '../../../workspace/files/change-set';
import { fileEntry, readEntry, sameEntry } from '../../../workspace/files/entries';
import { REAL_FILES } from '../../../workspace/files/file-view';
import { canonicalOrSame } from '../../../workspace/paths/canonical';
import { ifReachable, tryLstat } from '../../files';
import { followLinks } from '../../user-setup/link-chains';
import type { OverlayLayers } from '../overlay/layers';
import { openUntrusted } from '../overlay/open-folders';
import type { Mount } from '../view/mount-list';
import { withNotedVersion } from './version-note';

/** What an agent keeps in the user's home folder. Each name is of something directly in `folder`. */
export interface OwnPlaces {
  /** The folder of its settings. */
  folder: string;
  /** The folders whose writes are real, such as that of its conversations. It runs nothing from them. */
  lasting: string[];
  /** The files that are copied out when it changes them, such as its login. It runs nothing that they name. */
  carried: string[];
  /** The files whose changes a person is offered once it has exited. */
  settings: string[];
  /** A key of one of those, a JSON file, in which it notes the version last seen. A change to that alone is copied out. */
  versionNote?: { name: string; key: string };
  /** What it starts without, such as the scripts that its other processes are running. */
  fresh?: RegExp;
  /** Further folders, by their paths, that it sees and whose writes are thrown away. */
  caches?: string[];
  /** Further files and folders, by their paths, that its login needs. */
  readable?: string[];
  /** A file that holds both its state and programs to run. `carry` gives the real file's new text. */
  mixed?: { path: string; carry(real: string, changed: string, cwd: string): string };
  /** The variables that it gets although they may be secret. */
  variables: RegExp;
  /** The variables that it is given, whatever it was started with. */
  given?: Record<string, string>;
}

/** Its mount point and its upper layer, relative to the confinement's folder. */
export const OWN_VIEW = 'own.view';
const OWN_UPPER = 'own';
/** A file that is written in place is copied out only once it has been left alone for this long. */
const SETTLED_MS = 250;
const SEARCHED_HOME_DEPTH = 3;

/** People keep their settings in a repository of dotfiles, and link to them. */
function linkedPlaces(places: OwnPlaces, plan: SandboxPlan): string[] {
  const children = (folder: string): string[] => REAL_FILES.list(folder).map((name) => join(folder, name));
  const top = children(places.folder).filter(
    (path) => !places.lasting.includes(relative(places.folder, path)),
  );
  return [...top, ...top.flatMap(children)].filter((path) => {
    const real = tryLstat(path)?.isSymbolicLink() && followLinks(path)?.real;
    return real && !plan.restrictions.hides(real, tryLstat(real)?.isDirectory() ?? false);
  });
}

/** Read-only mounts for these paths, with the links that lead to them. */
export function mountsLeadingTo(paths: string[], isShown: (path: string) => boolean): Mount[] {
  const mounts = new Map<string, Mount>();
  for (const chain of paths.flatMap((path) => followLinks(path) ?? [])) {
    for (const [link, target] of chain.links) mounts.set(link, ['--symlink', target, link]);
    mounts.set(chain.real, ['--ro-bind', chain.real, chain.real]);
  }
  const isCovered = (path: string): boolean =>
    [...mounts.keys()].some((one) => one !== path && isWithin(one, path));
  return [...mounts.values()].filter(([, , path]) => !isShown(path) && !isCovered(path));
}

export class OwnFiles {
  /** `folder` is the confinement's own, and `home` the user's real one. */
  constructor(
    readonly places: OwnPlaces,
    private readonly folder: string,
    private readonly home: string,
  ) {}

  /** Gives the lines of fstab and the mounts that show the agent its own files, and the paths that those link to. */
  async prepare(
    layers: OverlayLayers,
    plan: SandboxPlan,
  ): Promise<{ fstab: string; mounts: Mount[]; linked: string[] }> {
    const { places, folder } = this;
    const { lasting, fresh, caches = [], readable = [], mixed } = places;
    for (const name of ['', ...lasting])
      mkdirSync(join(places.folder, name), { recursive: true, mode: 0o700 });
    const real = canonicalOrSame(places.folder);
    const absent = REAL_FILES.list(real).flatMap((name) => (fresh?.test(name) ? join(real, name) : []));
    const lowers = [await layers.hidingLayer(real, absent), layers.pathsOf(real).lower];
    mkdirSync(join(folder, OWN_VIEW));
    let fstab = layers.writableMount(real, lowers, OWN_UPPER, OWN_VIEW);
    const mounts: Mount[] = [
      ['--bind', join(folder, OWN_VIEW), places.folder],
      ...lasting.map((name): Mount => ['--bind', join(real, name), join(places.folder, name)]),
    ];
    for (const [number, cache] of caches.entries()) {
      const exists = tryLstat(canonicalOrSame(cache))?.isDirectory();
      const name = `caches/${number}`;
      mkdirSync(join(folder, `${name}.view`));
      if (exists) fstab += layers.writableMount(cache, [layers.pathsOf(cache).lower], name, `${name}.view`);
      if (exists || !isWithin(this.home, cache) || this.isLasting(cache))
        mounts.push(['--bind', join(folder, `${name}.view`), cache]);
    }
    if (mixed && !isWithin(places.folder, mixed.path)) {
      mkdirSync(dirname(this.locate(mixed.path)), { recursive: true });
      ifReachable(() => copyFileSync(mixed.path, this.locate(mixed.path)));
    }
    return { fstab, mounts, linked: [...linkedPlaces(places, plan), ...readable] };
  }

  isLasting(path: string): boolean {
    const { folder, lasting } = this.places;
    return [folder, canonicalOrSame(folder)].some((one) =>
      lasting.some((name) => isWithin(join(one, name), path)),
    );
  }

  /** Where the agent's own version of one of its files is, if it has written one. */
  locate(path: string): string {
    const { folder } = this.places;
    if (this.isLasting(path)) return path;
    if (isWithin(folder, path)) return join(this.folder, OWN_UPPER, relative(folder, path));
    return isWithin(this.home, path) ? join(this.folder, 'home', relative(this.home, path)) : path;
  }

  /**
   * Copies out the files that must last. Each then leaves the overlay, so that the agent also sees the login which another
   * of its processes renews.
   */
  carryOut(hasExited = false): void {
    const { folder, carried } = this.places;
    for (const path of carried.map((name) => join(folder, name))) {
      const age = Date.now() - (tryLstat(this.locate(path))?.mtimeMs ?? 0);
      const bytes = hasExited || age > SETTLED_MS ? this.read(path) : undefined;
      if (!bytes) continue;
      writeFileAtomic.sync(path, bytes, { mode: 0o600 });
      rmSync(this.locate(path));
    }
  }

  /** Runs once the agent, which was started in `cwd`, has exited. */
  carryOutAll(cwd: string): void {
    this.carryOut(true);
    this.carryOutVersionNote();
    const { mixed } = this.places;
    const changed = mixed && this.read(mixed.path)?.toString();
    if (!changed) return;
    const real = ifReachable(() => readFileSync(mixed.path, 'utf8')) ?? '';
    const text = changed === real ? real : mixed.carry(real, changed, cwd);
    if (text !== real) writeFileAtomic.sync(mixed.path, text, { mode: 0o600 });
  }

  private carryOutVersionNote(): void {
    const { folder, versionNote } = this.places;
    if (!versionNote) return;
    const path = join(folder, versionNote.name);
    const changed = this.read(path)?.toString();
    if (changed === undefined) return;
    const real = ifReachable(() => readFileSync(path, 'utf8')) ?? '{}';
    const text = withNotedVersion(real, changed, versionNote.key);
    if (text === undefined) return;
    if (text !== real) writeFileAtomic.sync(path, text);
    rmSync(this.locate(path));
  }

  changedSettings(): ChangeSet {
    return this.places.settings.flatMap((name) => {
      const path = join(this.places.folder, name);
      const bytes = this.read(path);
      const before = bytes && readEntry(canonicalOrSame(path));
      const after = bytes && fileEntry(bytes, before?.type === 'file' ? before.mode : 0o600);
      return after && !sameEntry(before ?? null, after)
        ? { path: canonicalOrSame(path), before: before ?? null, after }
        : [];
    });
  }

  /**
   * Finds what the user's hooks have written in the agent's throwaway home, such as a log. Those are the files whose names
   * its settings mention. Where the real file exists, they get `suffix`, since a hook's appending must not replace it.
   */
  writtenByHooks(named: Set<string>, suffix: string): ChangeSet {
    const launched = tryLstat(join(this.folder, 'fstab'))?.mtimeMs ?? Infinity;
    const top = join(this.folder, 'home');
    const search = (folder: string, depth: number): ChangeSet =>
      REAL_FILES.list(join(top, folder)).flatMap((name) => {
        const [own, path] = [join(top, folder, name), join(this.home, folder, name)];
        const stats = tryLstat(own);
        if (stats?.isDirectory()) return depth > 0 ? search(join(folder, name), depth - 1) : [];
        const isWritten = stats?.isFile() && stats.size > 0 && stats.mtimeMs > launched;
        if (!isWritten || !named.has(name) || path === this.places.mixed?.path) return [];
        return {
          path: canonicalOrSame(tryLstat(path) ? path + suffix : path),
          before: null,
          after: readEntry(own),
        };
      });
    return search('', SEARCHED_HOME_DEPTH);
  }

  /** The agent may have put anything in the file's place. */
  private read(path: string): Buffer | undefined {
    const own = this.locate(path);
    const descriptor = tryLstat(own)?.isFile() ? openUntrusted(own, constants.O_RDONLY) : undefined;
    if (descriptor === undefined) return undefined;
    try {
      return readFileSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
  }
}
