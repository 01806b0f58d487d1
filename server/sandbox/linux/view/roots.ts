import { readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { Refusal } from '../../../support/errors';
import { isWithin } from '../../../support/paths';
import { canonicalOrSame } from '../../../workspace/paths/canonical';
import { ifReachable, tryLstat } from '../../files';
import { mountPoints } from '../../mounts';
import type { SandboxOptions } from '../../sandbox';
import { type Openings, SYSTEM_SETTINGS } from '../../user-setup/openings';
import { SYSTEM_FOLDERS } from '../../user-setup/toolchains';
import type { Problem } from '../../../protocol/status';

/** The host's processes, devices and services are not files to be read. */
const NEVER = ['/proc', '/sys', '/dev'];

/** A part of the host's files that a command sees, at its real path. */
export interface Root {
  path: string;
  access: 'system' | 'read' | 'write';
  type: 'folder' | 'file' | 'missing';
  /** False where the kernel would refuse it as an overlay's layer. */
  layerable: boolean;
  /** Set where it is shown only because it belongs to a toolchain on the user's PATH. */
  isToolchain?: true;
}

export interface Roots {
  /** The roots, with each before those inside it. */
  roots: Root[];
  /** Links that lead to roots, by path. */
  links: Map<string, string>;
}

/** Why a folder cannot be a layer: the kernel allows no mount beneath one, and no layer inside another. */
export function layerObstacles(sandboxFolder: string): (folder: string) => string | undefined {
  const obstacles = [...mountPoints(), sandboxFolder];
  return (folder) => obstacles.find((path) => path !== folder && isWithin(folder, path));
}

/** Why commands cannot be staged in a workspace, if they cannot. `own` is a folder in Airlock's state. */
export function stagingProblem(
  { workspace, gitFolder }: Pick<SandboxOptions, 'workspace' | 'gitFolder'>,
  own: string,
  obstacleIn = layerObstacles(own),
): Problem | null {
  for (const folder of gitFolder ? [workspace, gitFolder] : [workspace]) {
    const obstacle = obstacleIn(folder);
    const start = `Commands cannot be staged in ${folder}, because`;
    if (obstacle === own)
      return {
        message: `${start} Airlock's state is inside it.`,
        fix: 'Set AIRLOCK_HOME to a folder elsewhere.',
      };
    if (obstacle)
      return {
        message: `${start} another file system is mounted at ${obstacle}.`,
        fix: 'Unmount it, or set AIRLOCK_LEVEL=confined and run `airlock daemon stop`.',
      };
  }
  return null;
}

export function findRoots(
  options: SandboxOptions,
  plan: SandboxPlan,
  openings: Openings,
  staged: boolean,
): Roots {
  const obstacleIn = layerObstacles(options.folder);
  const found = new Map<string, Root>();
  const links = new Map<string, string>();
  const closed = [...NEVER, ...plan.forbidden, options.folder];

  function add(path: string, access: Root['access']): void {
    if (closed.some((folder) => isWithin(folder, path))) return;
    const stats = tryLstat(path);
    if (stats?.isSymbolicLink()) return void links.set(path, readlinkSync(path));
    const layerable = !obstacleIn(path);
    if (stats?.isDirectory() && access !== 'system' && !layerable) {
      for (const entry of ifReachable(() => readdirSync(path, { withFileTypes: true })) ?? []) {
        const child = join(path, entry.name);
        if (!plan.hides(child, entry.isDirectory())) add(child, access);
      }
    } else if (stats?.isDirectory()) found.set(path, { path, access, type: 'folder', layerable });
    else if (stats?.isFile() && !plan.hides(path, false))
      found.set(path, { path, access: 'read', type: 'file', layerable: false });
    else if (!stats && access === 'write' && staged) addMissing(path);
  }

  function addMissing(path: string): void {
    let parent = dirname(path);
    while (!tryLstat(parent)) parent = dirname(parent);
    if (ifReachable(() => realpathSync.native(parent)) !== parent) return;
    // No mount point can be made in a read-only root, so there the parent is staged. Each write is still judged.
    if ([...found.keys()].some((root) => isWithin(root, parent))) add(parent, 'write');
    else found.set(path, { path, access: 'write', type: 'missing', layerable: true });
  }

  function addNamed(path: string, access: Root['access']): void {
    // Most named toolchains are absent, and `realpath` throwing costs more than an `lstat`.
    const real = (tryLstat(path) && ifReachable(() => realpathSync.native(path))) ?? path;
    if (real !== path) {
      if (access !== 'system' && plan.hides(real, tryLstat(real)?.isDirectory() ?? false)) return;
      links.set(path, real);
    }
    add(real, access);
  }

  for (const path of openings.paths) {
    const stats = closed.some((folder) => isWithin(folder, path)) ? undefined : tryLstat(path);
    const type = stats?.isDirectory() ? 'folder' : stats?.isFile() && 'file';
    if (type)
      found.set(path, { path, access: 'read', type, layerable: !obstacleIn(path), isToolchain: true });
  }
  // The private home folder and /tmp stand where the user's variables have them, so no link may replace the way there.
  for (const [link, target] of openings.links)
    if (![options.home, '/tmp'].some((path) => isWithin(link, path))) links.set(link, target);
  const realHome = canonicalOrSame(options.home);
  for (const path of realHome === options.home ? [] : [...openings.paths, ...openings.links.keys()])
    if (isWithin(realHome, path)) links.set(options.home + path.slice(realHome.length), path);
  for (const path of plan.readable) addNamed(path, 'read');
  for (const path of [...SYSTEM_FOLDERS, SYSTEM_SETTINGS]) if (tryLstat(path)) addNamed(path, 'system');
  for (const path of plan.writable) addNamed(path, 'write');
  const own = options.gitFolder ? [options.workspace, options.gitFolder] : [options.workspace];
  const problem = staged && stagingProblem(options, options.folder, obstacleIn);
  if (problem) throw new Refusal(`${problem.message} ${problem.fix}`);
  for (const path of own)
    found.set(path, { path, access: 'write', type: 'folder', layerable: !obstacleIn(path) });

  const roots: Root[] = [];
  for (const root of [...found.values()].sort((a, b) => a.path.length - b.path.length)) {
    const outer = roots.findLast(({ path }) => isWithin(path, root.path));
    if (!outer || (root.access === 'write' && outer.access !== 'write')) roots.push(root);
  }
  for (const link of links.keys()) {
    const shown = roots.some(({ path }) => isWithin(path, link));
    if (shown || [...links.keys()].some((other) => other !== link && isWithin(other, link)))
      links.delete(link);
  }
  return { roots, links };
}
