// Works out the mounts that make up what one command sees. It starts from an empty root, with the session's
// private folders as the home folder and /tmp. Each root that the policy opens is then mounted at its real
// path. At `staged` a root is an overlay: the real folder at the bottom, a layer of whiteouts that makes
// hidden files absent, and, for a writable root, an empty upper layer that takes the command's writes. Where
// there is no overlay, the real folder is mounted, and each hidden file is covered by a mask.

import {
  closeSync,
  constants,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { isWithin } from '../../../support/paths';
import { count } from '../../../support/text';
import { ifReachable, tryLstat } from '../../files';
import type { Cache } from '../../home';
import type { HostKnowledge } from '../../host-knowledge';
import type { SandboxOptions } from '../../sandbox';
import { MAX_FOLDERS, scanRoot, type Scan } from '../../scan';
import { inFolder } from '../overlay/open-folders';
import { findIndexesToMark, writeMarkedIndex, type MarkedIndex } from '../overlay/git-index';
import { cacheView, makeParents, type OverlayLayers } from '../overlay/layers';
import { maskTracked } from './masks';
import { otherSpellings } from './other-spellings';
import type { Root, Roots } from './roots';

/**
 * The most paths that are made read-only at `confined`, each with a mount. The checkpoint finds writes to the
 * rest.
 */
const MAX_LOCKS = 200;
const IGNORE_FILE = '/dev/airlock-ignore';

/** A folder whose writes wait in an overlay. */
export interface StagedRoot {
  path: string;
  upper: string;
  /** The overlay's mount point, outside the sandbox. */
  view: string;
  hidden: Set<string>;
  /** Tool caches that start empty and never land. */
  scratch: Set<string>;
  /** Whether this path is known to have existed when the command started. */
  existed: (path: string) => boolean;
  inodeOf: Scan['inodeOf'];
}

/** The files that one command sees. */
export interface View {
  /** Overlays to mount first. */
  fstab: string;
  /** bubblewrap's arguments. */
  mounts: string[];
  env: Record<string, string>;
  /** The real folders that it may write to, staged or not. */
  writable: string[];
  staged: StagedRoot[];
  indexes: MarkedIndex[];
  notes: string[];
}

export interface ViewOptions extends SandboxOptions {
  temporary: string;
  knowledge: HostKnowledge;
  /** Null at `confined`. */
  layers: OverlayLayers | null;
  caches: Cache[];
}

type Mount = [flag: '--bind' | '--ro-bind' | '--symlink', source: string, path: string];

function hiddenIn(root: Root, scan: Scan, plan: SandboxPlan, options: SandboxOptions): string[] {
  const closed = [...plan.forbidden, options.folder].filter(
    (path) => isWithin(root.path, path) && tryLstat(path),
  );
  const all = new Set([...closed, ...scan.hidden]);
  const isCovered = (path: string): boolean =>
    path !== root.path && (all.has(dirname(path)) || isCovered(dirname(path)));
  return [...all].filter((path) => !isCovered(path));
}

/** Lists the other spellings of hidden paths. No system folder ignores case, so those have none. */
function spellingsIn(root: Root, hidden: string[], by: 'whiteouts' | 'mounts'): string[] {
  return root.access === 'system' ? [] : otherSpellings(root.path, hidden, by);
}

/** Without an overlay, paths are covered one by one. */
function maskMounts(
  root: Root,
  scan: Scan,
  hidden: string[],
  plan: SandboxPlan,
  folder: string,
  masks: Map<string, string>,
): Mount[] {
  const mounts: Mount[] = [];
  const locked: string[] = [];
  for (const path of scan.locked)
    if (locked.length < MAX_LOCKS && !locked.some((outer) => isWithin(outer, path))) locked.push(path);

  // A mount point cannot be renamed, so this keeps a file from being moved out from under its rule.
  const hiddenByLocation = hidden.filter((path) => !plan.hides(join(root.path, '-', basename(path)), false));
  const unmovable = new Set<string>();
  for (const path of root.access === 'write' ? [...locked, ...hiddenByLocation] : [])
    for (let parent = dirname(path); parent !== root.path; parent = dirname(parent)) unmovable.add(parent);
  for (const path of unmovable)
    if (!locked.some((outer) => isWithin(outer, path))) mounts.push(['--bind', path, path]);

  for (const path of locked) mounts.push(['--ro-bind', path, path]);
  for (const path of [...hidden, ...spellingsIn(root, hidden, 'mounts'), ...scan.channels]) {
    const stats = tryLstat(path);
    if (stats && !stats.isSymbolicLink())
      mounts.push([
        '--ro-bind',
        masks.get(path) ?? join(folder, stats.isDirectory() ? 'empty' : 'unreadable'),
        path,
      ]);
  }
  return mounts;
}

function setForGit({ env }: View, key: string, value: string): void {
  const number = Number(env.GIT_CONFIG_COUNT ?? 0);
  env[`GIT_CONFIG_KEY_${number}`] = key;
  env[`GIT_CONFIG_VALUE_${number}`] = value;
  env.GIT_CONFIG_COUNT = `${number + 1}`;
}

/** Makes git pass over the masks, which it could not read. */
function ignoreMasks(options: SandboxOptions, masked: string[], file: string, view: View): void {
  const own = ifReachable(() => readFileSync(join(options.folder, 'ignore'), 'utf8')) ?? '';
  const patterns = masked.map(
    (path) => `/${relative(options.workspace, path).replace(/[^\w/.-]/gu, '\\$&')}`,
  );
  writeFileSync(file, [own, ...patterns, ''].join('\n'));
  view.mounts.push('--ro-bind', file, IGNORE_FILE);
  setForGit(view, 'core.excludesFile', IGNORE_FILE);
}

/**
 * bubblewrap follows links on the way to a mount point, and an earlier command may have left one in a private
 * folder. Returns whether the mount is still needed.
 */
function prepareMountPoint([flag, source, path]: Mount, [, outerSource, outerPath]: Mount): boolean {
  const names = relative(outerPath, path).split('/');
  if (flag !== '--symlink' && tryLstat(source)?.isDirectory())
    return inFolder(outerSource, names, () => true);
  return inFolder(outerSource, names.slice(0, -1), (parent) => {
    const point = join(parent, basename(path));
    if (flag !== '--symlink' && tryLstat(point)?.isFile()) return true;
    if (tryLstat(point)?.isDirectory()) return false;
    rmSync(point, { force: true });
    if (flag === '--symlink') symlinkSync(source, point);
    else closeSync(openSync(point, constants.O_CREAT | constants.O_EXCL));
    return flag !== '--symlink';
  });
}

function arrange(mounts: Mount[], privateFolders: string[]): string[] {
  const ordered = mounts.toSorted((a, b) => a[2].length - b[2].length);
  return ordered.flatMap((mount, index) => {
    const outer = ordered.findLast(([, , path], other) => other < index && isWithin(path, mount[2]));
    if (!outer || outer[2] === mount[2] || !privateFolders.includes(outer[1])) return mount;
    return prepareMountPoint(mount, outer) ? mount : [];
  });
}

/** Prepares what a command sees. `run` is its own folder, relative to the sandbox's. */
export async function prepareView(
  options: ViewOptions,
  plan: SandboxPlan,
  { roots, links }: Roots,
  run: string,
): Promise<View> {
  const { folder, temporary, layers } = options;
  const home = join(folder, 'home');
  const view: View = {
    fstab: '',
    mounts: ['--proc', '/proc', '--dev', '/dev', '--bind', join(folder, 'shm'), '/dev/shm'],
    env: {},
    writable: roots.filter(({ access }) => access === 'write').map(({ path }) => path),
    staged: [],
    indexes: [],
    notes: [],
  };
  const mounts: Mount[] = [
    ['--bind', home, options.home],
    ['--bind', temporary, '/tmp'],
    ['--bind', temporary, temporary],
  ];
  for (const [path, target] of links) if (path !== options.home) mounts.push(['--symlink', target, path]);

  const caches = options.caches.filter(
    ({ path, real }) =>
      !view.writable.some((root) => isWithin(root, path) || isWithin(path, root)) &&
      !plan.guards(path) &&
      !plan.guards(real),
  );
  const scanned = [];
  for (const root of roots) {
    if (caches.some(({ path }) => isWithin(path, root.path))) continue;
    if (root.type === 'file') {
      mounts.push(['--ro-bind', root.path, root.path]);
      continue;
    }
    const scan = await scanRoot(root, plan, !layers && root.access === 'write', options.knowledge.scans);
    if (scan.hidden.includes(root.path)) continue;
    scanned.push({ root, scan, hidden: hiddenIn(root, scan, plan, options) });
    if (!scan.complete)
      view.notes.push(
        `${root.path} has more than ${count(MAX_FOLDERS.system, 'folder')}, and the deepest were not searched for files to hide.`,
      );
  }
  const hiddenInWritable = scanned.flatMap((found) => (found.root.access === 'write' ? found.hidden : []));
  if (layers)
    view.indexes = await findIndexesToMark(
      join(folder, run),
      hiddenInWritable,
      options.knowledge.trackedFiles,
    );
  const masks = await maskTracked(
    join(folder, run),
    layers ? [] : hiddenInWritable,
    options.knowledge.trackedFiles,
  );

  for (const [number, { root, scan, hidden }] of scanned.entries()) {
    const flag = root.access === 'write' ? '--bind' : '--ro-bind';
    if (!layers || !root.layerable) {
      mounts.push([flag, root.path, root.path], ...maskMounts(root, scan, hidden, plan, folder, masks));
      if (root.path === options.workspace && hidden.length > 0)
        ignoreMasks(options, hidden, join(folder, run, 'ignore'), view);
      continue;
    }
    const { lower, view: point } = layers.pathsOf(root.path);
    mounts.push([flag, join(folder, point), root.path]);
    const absent = [...hidden, ...spellingsIn(root, hidden, 'whiteouts')];
    if (root.access !== 'write') {
      view.fstab += layers.readOnlyMount(root.path, [await layers.hidingLayer(root.path, absent), lower]);
      continue;
    }

    // Vite renames folders in its cache, which works only for those that the command made itself.
    const scratch = scan.dependencies
      .map((path) => join(path, '.vite'))
      .filter((path) => tryLstat(path) && !hidden.includes(path));
    const lowers = [await layers.hidingLayer(root.path, [...absent, ...scratch])];
    if (root.type === 'folder') lowers.push(lower);
    const upper = `${run}/${number}`;
    const indexes = view.indexes.filter(({ path }) => isWithin(root.path, path));
    for (const index of indexes) {
      const copy = makeParents(join(folder, `${upper}.git`), root.path, index.path);
      await writeMarkedIndex(join(folder, run), index, copy);
    }
    if (indexes.length > 0) lowers.unshift(`${upper}.git`);
    view.fstab += layers.writableMount(root.path, lowers, upper);
    view.staged.push({
      path: root.path,
      upper: join(folder, upper),
      view: join(folder, point),
      hidden: new Set(absent),
      scratch: new Set(scratch),
      existed: (path) => scan.saw(path),
      inodeOf: (path) => scan.inodeOf(path),
    });
  }

  // A mask has the size and the time of its file, but not the inode.
  if (masks.size > 0) setForGit(view, 'core.checkStat', 'minimal');

  const hidden = scanned.flatMap((found) => found.hidden);
  const isHidden = (path: string): boolean => hidden.some((outer) => isWithin(outer, path));
  for (const { path, real } of caches)
    if (!isHidden(path)) mounts.push(['--bind', join(folder, cacheView(real)), path]);
  for (const path of plan.sockets)
    if (ifReachable(() => statSync(path).isSocket()) && !isHidden(path))
      mounts.push(['--ro-bind', path, path]);

  view.mounts.push(...arrange(mounts, [home, temporary]), '--remount-ro', '/dev', '--remount-ro', '/');
  return view;
}
