// Works out the mounts that make up what one command sees. It starts from an empty root, with the session's
// private folders as the home folder and /tmp. Each root that the policy opens is then mounted at its real
// path. At `staged` a root is an overlay: the real folder at the bottom, a layer of whiteouts that makes
// hidden files absent, and, for a writable root, an empty upper layer that takes the command's writes. Where
// there is no overlay, the real folder is mounted, and each hidden file is covered by a mask.

import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { isWithin } from '../../../support/paths';
import { count } from '../../../support/text';
import { type FileView, REAL_FILES } from '../../../workspace/files/file-view';
import { ifReachable, tryLstat } from '../../files';
import type { HostKnowledge } from '../../host-knowledge';
import type { Command, SandboxOptions, Withheld } from '../../sandbox';
import { MAX_FOLDERS, scanRoot, type Scan } from '../../scan';
import { variablesAgainstBuildDaemons } from '../../user-setup/build-daemons';
import type { JavaSettings } from '../../user-setup/java-settings';
import type { Openings } from '../../user-setup/openings';
import { describeWithheld, notesOnReplacedPrograms } from '../../withheld';
import { findIndexesToMark, writeMarkedIndex, type MarkedIndex } from '../overlay/git-index';
import { makeParents, type OverlayLayers } from '../overlay/layers';
import { linkRunningLogs, type RunningLayer } from '../staging/running-logs';
import { writeCommittedFile } from './committed-files';
import { maskTracked } from './masks';
import { otherSpellings } from './other-spellings';
import type { Root, Roots } from './roots';
import type { LentCache } from './lent-caches';
import { arrangeMounts, type Mount } from './mount-list';
import { cachesToMount, javaMounts, privateToolFolders } from './tool-mounts';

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
  /** What lies beneath the command's own writes. */
  files: FileView;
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
  /** Variables that the caller's own replace. */
  env: Record<string, string>;
  /** Variables that replace the caller's own. */
  forcedEnv: Record<string, string>;
  /** The real folders that it may write to, staged or not. */
  writable: string[];
  staged: StagedRoot[];
  /** The real folder that is its /tmp. */
  temporary: string;
  indexes: MarkedIndex[];
  notes: string[];
  withheld?: Withheld;
}

export interface ViewOptions extends SandboxOptions {
  temporary: string;
  knowledge: HostKnowledge;
  /** Null at `confined`. */
  layers: OverlayLayers | null;
  java: JavaSettings;
}

/** The parts of the host that a command is to see. */
export interface ShownPlaces extends Roots {
  openings: Openings;
  caches: LentCache[];
  /** Where the processes of the owner's other commands write. */
  running: RunningLayer[];
  /** Further mounts, which the caller has prepared. */
  others?: Mount[];
}

/** The outermost paths in a root that must be absent. */
export function hiddenIn(
  root: Pick<Root, 'path'>,
  scan: Scan,
  plan: SandboxPlan,
  options: Pick<SandboxOptions, 'folder'>,
): string[] {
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
  // Programs read all the files in some folders of settings, and stop at one that they cannot open.
  const fileMask = root.access === 'system' ? 'blank' : 'unreadable';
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
        masks.get(path) ?? join(folder, stats.isDirectory() ? 'empty' : fileMask),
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

/** Prepares what a command sees. `run` is its own folder, relative to the sandbox's. */
export async function prepareView(
  options: ViewOptions,
  command: Command,
  places: ShownPlaces,
  run: string,
): Promise<View> {
  const { folder, layers } = options;
  const { plan, draft, tempFolder: temporary = options.temporary } = command;
  const files = draft ?? REAL_FILES;
  const { roots, links, openings } = places;
  const home = join(folder, 'home');
  const view: View = {
    fstab: '',
    mounts: ['--dev', '/dev', '--bind', join(folder, 'shm'), '/dev/shm'],
    env: {},
    forcedEnv: layers
      ? variablesAgainstBuildDaemons(`/tmp/.daemons-${basename(folder)}-${basename(run)}`)
      : {},
    writable: roots.filter(({ access }) => access === 'write').map(({ path }) => path),
    staged: [],
    temporary,
    indexes: [],
    notes: [],
  };
  const mounts: Mount[] = [
    ['--bind', home, options.home],
    ['--bind', temporary, '/tmp'],
    ['--bind', temporary, temporary],
    ...(places.others ?? []),
  ];
  const caches = cachesToMount(places.caches, plan, view.writable);
  const isInCache = (path: string): boolean => caches.some((cache) => isWithin(cache.path, path));
  for (const [path, target] of links)
    if (path !== options.home && !isInCache(path)) mounts.push(['--symlink', target, path]);

  const scanned = [];
  for (const root of roots) {
    if (isInCache(root.path)) continue;
    if (root.type === 'file') {
      mounts.push(['--ro-bind', root.path, root.path]);
      continue;
    }
    const scan = await scanRoot(
      root,
      openings.filterFor(root.path),
      !layers && root.access === 'write',
      options.knowledge.scans,
    );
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
      files,
    );
  const masks = await maskTracked(
    join(folder, run),
    layers ? [] : hiddenInWritable,
    options.knowledge.trackedFiles,
  );

  const committed = hiddenInWritable.flatMap((path) => {
    const bytes = tryLstat(path)?.isFile() && command.committedFiles?.get(path);
    return bytes ? [{ path, bytes }] : [];
  });
  for (const [number, file] of layers ? [] : committed.entries()) {
    const mask = join(folder, run, `committed-${number}`);
    writeCommittedFile(mask, file);
    masks.set(file.path, mask);
  }

  for (const [number, { root, scan, hidden }] of scanned.entries()) {
    const flag = root.access === 'write' ? '--bind' : '--ro-bind';
    // A PATH may lead to dozens of folders, and an overlay for each would slow every command.
    const hasNothingToHide = root.isToolchain && hidden.length + scan.channels.length === 0;
    if (!layers || !root.layerable || hasNothingToHide) {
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
    const drafted = [...(draft?.folders ?? [])].filter((path) => path.endsWith('/node_modules'));
    const scratch = [...new Set([...scan.dependencies, ...drafted])]
      .map((path) => join(path, '.vite'))
      .filter((path) => isWithin(root.path, path) && tryLstat(files.locate(path)) && !hidden.includes(path));
    const lowers = [await layers.hidingLayer(root.path, [...absent, ...scratch])];
    const upper = `${run}/${number}`;
    const running = places.running.filter(({ path }) => path === root.path);
    if (linkRunningLogs(join(folder, `${upper}.logs`), running, plan)) lowers.push(`${upper}.logs`);
    const draftLayer = draft?.layerOver(root.path);
    if (draftLayer) lowers.push(layers.pathsOf(draftLayer).lower);
    if (root.type === 'folder') lowers.push(lower);
    const indexes = view.indexes.filter(({ path }) => isWithin(root.path, path));
    for (const index of indexes) {
      const copy = makeParents(join(folder, `${upper}.git`), root.path, index.path);
      await writeMarkedIndex(join(folder, run), index, copy);
    }
    const shown = committed.filter(({ path }) => isWithin(root.path, path));
    for (const file of shown)
      writeCommittedFile(makeParents(join(folder, `${upper}.git`), root.path, file.path), file);
    if (indexes.length + shown.length > 0) lowers.unshift(`${upper}.git`);
    view.fstab += layers.writableMount(root.path, lowers, upper);
    view.staged.push({
      path: root.path,
      upper: join(folder, upper),
      view: join(folder, point),
      files,
      hidden: new Set(absent),
      scratch: new Set(scratch),
      existed: (path) => scan.saw(path) && files.locate(path) === path,
      inodeOf: (path) => scan.inodeOf(path),
    });
  }

  // A mask has the size and the time of its file, but not the inode.
  if (masks.size > 0) setForGit(view, 'core.checkStat', 'minimal');

  const hidden = new Set([
    ...scanned.flatMap((found) => found.hidden),
    ...caches.flatMap((cache) => cache.hidden),
  ]);
  for (const { path } of committed) hidden.delete(path);
  const isHidden = (path: string): boolean => hidden.has(path) || (path !== '/' && isHidden(dirname(path)));
  const shownRoots = [
    ...scanned.map(({ root }) => root),
    ...roots.filter(({ type }) => type === 'file'),
    ...caches,
  ];
  const sight = (path: string): 'shown' | 'hidden' | 'outside' =>
    isHidden(path) ? 'hidden' : shownRoots.some((root) => isWithin(root.path, path)) ? 'shown' : 'outside';
  view.withheld = describeWithheld(
    command,
    openings.withheldToolchains((path) => sight(path) === 'shown'),
    sight,
  );
  view.notes.push(...notesOnReplacedPrograms(view.withheld.toolchains));

  for (const { path, source, isReadOnly } of caches)
    if (!isHidden(path)) mounts.push([isReadOnly ? '--ro-bind' : '--bind', source, path]);
  const toolFolders = privateToolFolders(options, command, places, caches);
  const isReadOnlyFile = (path: string): boolean =>
    sight(path) === 'shown' && !view.writable.some((root) => isWithin(root, path));
  mounts.push(
    ...toolFolders,
    ...javaMounts(options.java, command, openings, temporary).filter(([, , path]) => isReadOnlyFile(path)),
  );
  for (const path of plan.sockets)
    if (ifReachable(() => statSync(path).isSocket()) && !isHidden(path))
      mounts.push(['--ro-bind', path, path]);

  const privateFolders = [home, temporary, ...toolFolders.map(([, source]) => source)];
  view.mounts.push(...arrangeMounts(mounts, privateFolders), '--remount-ro', '/dev', '--remount-ro', '/');
  return view;
}
