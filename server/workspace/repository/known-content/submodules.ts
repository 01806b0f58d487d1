// A superproject's commit pins each submodule's commit by its id, and `.gitmodules` there gives its address. Where no
// agent made that commit, checking the submodule out brings in nothing that the user has not chosen.
import { dirname, join, relative, sep } from 'node:path';
import { significantLines } from '../../../shell/git-settings';
import type { Change } from '../../files/change-set';
import { textOf } from '../../files/entries';
import { findRepository } from '../git';
import { withInspector } from '../reading/object-inspector';
import { Refs, type Root } from '../reading/refs';
import type { TouchedRepository } from '../reading/touched-repositories';
import { linkedFolders } from '../reading/working-files';
import { nearestIn } from './commit-roles';
import type { RefOrigins } from './ref-origins';
import { ABSENT, idOfVersion, SUBMODULE_MODE, TreeVersions } from './versions';

/** What `.gitmodules` says of one submodule. */
interface Declaration {
  name: string;
  path: string;
  url: string;
}

export interface Submodule {
  superproject: TouchedRepository;
  /** The folder of its files. */
  top: string;
  /** The commits that the superproject pins it to. */
  pinned: Root[];
  declared: Declaration | undefined;
}

interface Setting {
  /** Each git folder that the change set touches. */
  all: TouchedRepository[];
  origins: RefOrigins;
  scratch: string;
  workspace: string;
}

const GITMODULES = '.gitmodules';

const withSlashes = (path: string): string => path.replaceAll(sep, '/');

/** Lists the settings that are not harmless, each as `section key = value`. Null where git might read them otherwise. */
function settingsIn(text: string | null | undefined): string[] | null {
  const lines = typeof text === 'string' ? significantLines(text) : null;
  return lines === null
    ? null
    : lines
        .split('\n')
        .filter(Boolean)
        .map((line) => line.replace(/\s*=\s*/, ' = ').trimEnd());
}

function valueOf(settings: string[] | null, key: string): string | undefined {
  return settings?.findLast((line) => line.startsWith(`${key} = `))?.slice(`${key} = `.length);
}

/** A submodule's address may be relative to that of the superproject's remote. */
function absoluteUrl(url: string, remote: string | undefined): string | undefined {
  const [steps = ''] = /^(\.\.\/)*/.exec(url) ?? [];
  if (steps === '') return url;
  const base = remote
    ?.replace(/\/$/, '')
    .split('/')
    .slice(0, -steps.length / '../'.length);
  return base?.length ? [...base, url.slice(steps.length)].join('/') : undefined;
}

function declarationsIn(gitmodules: string, { folder, before }: TouchedRepository): Declaration[] {
  const settings = settingsIn(gitmodules) ?? [];
  const remote = valueOf(settingsIn(before.text(join(folder, 'config'))), 'remote.origin url');
  return settings.flatMap((line) => {
    const [, name, path] = /^submodule\.(\S+) path = (.+)$/.exec(line) ?? [];
    const url = absoluteUrl(valueOf(settings, `submodule.${name} url`) ?? '', remote);
    return name && path && url ? [{ name, path, url }] : [];
  });
}

/** Reads the nearest commits to a worktree's HEAD that no agent made. `pinned` is for the submodule at `path`. */
async function readSuperproject(
  superproject: TouchedRepository,
  worktree: string,
  setting: Setting,
  path = GITMODULES,
): Promise<{ pinned: Root[]; declarations: Declaration[] }> {
  const { folder, before, after } = superproject;
  const head = new Refs(after, folder).commitOf(`${worktree}HEAD`) ?? 'none';
  const trusted = setting.origins.trustedAmong(folder, await new Refs(before, folder).tips());
  return withInspector(superproject, setting, async (git) => {
    const [tip] = await git.resolve([`${head}^{commit}`]);
    const commits = await nearestIn(git, tip ? [tip] : [], trusted);
    const trees = await TreeVersions.read(git, commits, [path, GITMODULES]);
    const pinned = commits
      .map((commit) => trees.at(commit, path))
      .filter((version) => version.startsWith(SUBMODULE_MODE))
      .map((version) => ({ id: idOfVersion(version), ref: path }));
    const listing = trees.at(commits[0] ?? '', GITMODULES);
    const gitmodules = listing === ABSENT ? '' : await git.ask(['cat-file', 'blob', idOfVersion(listing)]);
    return { pinned, declarations: declarationsIn(gitmodules.toString(), superproject) };
  });
}

/** Returns undefined unless the repository is a submodule with its files at `top`. */
export async function findSubmodule(
  touched: TouchedRepository,
  top: string,
  setting: Setting,
): Promise<Submodule | undefined> {
  const outer = /[\\/]modules[\\/]/.test(touched.folder) ? findRepository(dirname(top)) : null;
  if (!outer) return undefined;
  const folder = outer.common;
  const superproject = setting.all.find((one) => one.folder === folder) ?? {
    ...touched,
    folder,
    changes: new Map<string, Change>(),
  };
  const [worktree] = linkedFolders(superproject).find(([, files]) => files === outer.top) ?? [];
  if (worktree === undefined) return undefined;
  const path = withSlashes(relative(outer.top, top));
  const { pinned, declarations } = await readSuperproject(superproject, worktree, setting, path);
  return { superproject, top, pinned, declared: declarations.find((one) => one.path === path) };
}

/** The settings that `git submodule init` adds to the superproject's configuration. */
const registrationOf = ({ name, url }: Declaration): string[] => [
  `submodule.${name} active = true`,
  `submodule.${name} url = ${url}`,
];

/** Whether a configuration differs only by gaining some of these settings. */
function onlyGains({ before, after }: Change, settings: string[]): boolean {
  const [old, fresh] = [before ? settingsIn(textOf(before)) : [], settingsIn(textOf(after))];
  const rest = fresh?.filter((line) => old?.includes(line) || !settings.includes(line));
  return old !== null && rest?.join('\n') === old.join('\n');
}

/** Lists the critical files that git wrote to set a new submodule up, where they hold nothing but what it always writes. */
export function findRoutineRecords(
  touched: TouchedRepository,
  { superproject, top, declared }: Submodule,
): string[] {
  const { folder, before, after, changes } = touched;
  if (
    !declared ||
    before.isGitFolder(folder) ||
    folder !== join(superproject.folder, 'modules', declared.name)
  )
    return [];
  const own = [
    'core repositoryformatversion = 0',
    'core bare = false',
    `core worktree = ${withSlashes(relative(folder, top))}`,
    `remote.origin url = ${declared.url}`,
  ];
  const records = [...changes].filter(([name, change]) => {
    if (change.before || change.after?.type !== 'file') return false;
    if (name === 'config') return onlyGains(change, own);
    if (name === 'info/exclude') return !/^[^#\n]/m.test(textOf(change.after) ?? '-');
    return /^hooks\/[^/]+\.sample$/.test(name);
  });
  const paths = records.map(([, { path }]) => path);
  // The caller has found `top` through this file, so it leads to the submodule's git folder.
  const pointer = join(top, '.git');
  if (!before.entry(pointer) && after.entry(pointer)?.type === 'file') paths.push(pointer);
  return paths;
}

/** Gives the path of a repository's configuration, if all that it gains is what `git submodule init` adds. */
export async function findRegistration(
  touched: TouchedRepository,
  worktree: string,
  setting: Setting,
): Promise<string[]> {
  const change = touched.changes.get('config');
  if (!change?.before || !textOf(change.after)?.includes('[submodule ')) return [];
  const { declarations } = await readSuperproject(touched, worktree, setting);
  return declarations.length > 0 && onlyGains(change, declarations.flatMap(registrationOf))
    ? [change.path]
    : [];
}
