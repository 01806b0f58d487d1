// Finds what must be shown so that every program on the user's PATH runs in the sandbox as it does outside. Each
// folder on PATH is followed through its links. So is each program in it, and each script's interpreter. Wherever
// that leads, the parts of that installation are added (toolchain-layouts.ts).
//
// A command must not be able to choose what is shown to the next one. So nothing is followed from a place that
// commands can write to, such as the workspace's own `node_modules/.bin`.

import { closeSync, openSync, readdirSync, readSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { yieldToEventLoop } from '../../support/event-loop';
import { isWithin } from '../../support/paths';
import { ifReachable, tryLstat } from '../files';
import type { SandboxOptions } from '../sandbox';
import { generalFolderTest } from './general-folders';
import { followLinks } from './link-chains';
import {
  holdsOnlySoftware,
  INSTALLATION_VARIABLES,
  partsOfInstallation,
  placesUsedBy,
  PROGRAM_FOLDER_NAME,
} from './toolchain-layouts';

/** Every command sees these whole, so only links that lead out of them matter. */
export const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store'];
const CACHE = { max: 32, ttl: 60_000 };
const FIRST_LINE_BYTES = 256;
/** WSL puts all of Windows on PATH. Its programs cannot run in a sandbox, and searching it would take minutes. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

export interface FolderOnPath {
  folder: string;
  real: string;
  /** The real path of each program, by its name. */
  programs: Map<string, string>;
  /** The names of the programs that lie outside the system's folders, and so may be closed to commands. */
  mayBeClosed: string[];
}

export interface Toolchains {
  /** Canonical files and folders to show, read-only. */
  paths: Set<string>;
  /** The links that lead to them, with their targets. */
  links: Map<string, string>;
  /** The folders on PATH, in order. */
  onPath: FolderOnPath[];
  /** The real folders that are shown for the programs directly in them. */
  programFolders: Set<string>;
}

const isSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isWithin(folder, path));

/** Whether the system's own packages put it there. Their programs need nothing from elsewhere. */
const isFromSystemPackage = (path: string): boolean => isSystem(path) && !isWithin('/usr/local', path);

function isProgram(path: string): boolean {
  const stats = tryLstat(path);
  return stats?.isFile() === true && (stats.mode & 0o111) !== 0;
}

/** The program that a script names on its first line. pip puts a long path on the second, after `exec`. */
function interpreterOf(path: string): string | undefined {
  const descriptor = ifReachable(() => openSync(path, 'r'));
  if (descriptor === undefined) return undefined;
  try {
    const start = Buffer.alloc(FIRST_LINE_BYTES);
    const text = start.toString('utf8', 0, readSync(descriptor, start));
    return /^#!(?:\/bin\/sh\n'''exec' ["']?| ?)(\/[^\s"'\0]+)/.exec(text)?.[1];
  } finally {
    closeSync(descriptor);
  }
}

class ToolchainSearch {
  readonly found: Toolchains = { paths: new Set(), links: new Map(), onPath: [], programFolders: new Set() };
  private readonly visited = new Set<string>();
  private readonly isGeneral: (folder: string) => boolean;

  constructor(
    private readonly options: SandboxOptions,
    private readonly env: Record<string, string>,
    private readonly writable: string[],
  ) {
    this.isGeneral = generalFolderTest(options);
  }

  async addFolderOnPath(folder: string): Promise<void> {
    const real = ifReachable(() => realpathSync.native(folder));
    if (!real) return;
    // The programs of a folder that is not followed are still listed, to tell when one of them cannot run.
    const isFollowed = this.follow(folder) !== undefined;
    const programs = new Map<string, string>();
    for (const entry of ifReachable(() => readdirSync(real, { withFileTypes: true })) ?? []) {
      await yieldToEventLoop();
      const path = join(real, entry.name);
      if (entry.isFile() && isFromSystemPackage(path)) {
        programs.set(entry.name, path);
        continue;
      }
      const target = entry.isSymbolicLink() ? ifReachable(() => realpathSync.native(path)) : path;
      if (!target || !isProgram(target)) continue;
      programs.set(entry.name, target);
      if (isFollowed && !(isFromSystemPackage(path) && isFromSystemPackage(target))) this.addProgram(path);
    }
    const mayBeClosed = [...programs].flatMap(([name, target]) =>
      isSystem(real) && isSystem(target) ? [] : name,
    );
    this.found.onPath.push({ folder, real, programs, mayBeClosed });
    if (!isFollowed || programs.size === 0) return;
    this.addSurroundings(real);
    for (const name of programs.keys())
      for (const place of placesUsedBy(name, this.env, this.options.home)) this.addPlace(place);
  }

  addInstallation(prefix: string): void {
    const real = this.follow(prefix);
    if (!real || !this.isFirstVisit(`installation ${real}`)) return;
    // Beside ~/bin or ~/.local/bin, `share` holds the data of every application, keyrings included.
    const parts = this.isGeneral(real)
      ? [join(real, 'lib'), join(real, 'libexec')]
      : partsOfInstallation(real);
    for (const part of parts) this.addPlace(part);
    // A virtual environment runs on the Python that it was made from.
    if (tryLstat(join(real, 'pyvenv.cfg'))) this.addProgram(join(real, 'bin/python'));
  }

  /** Gives the real path, and notes the links on the way. Undefined where a command could have laid any of that way. */
  private follow(path: string): string | undefined {
    const chain = isAbsolute(path) ? followLinks(path) : undefined;
    if (!chain) return undefined;
    const way = [chain.real, ...chain.links.keys()];
    if (way.some((step) => this.writable.some((root) => isWithin(root, step)))) return undefined;
    for (const [link, target] of chain.links) if (!isSystem(link)) this.found.links.set(link, target);
    return chain.real;
  }

  private isFirstVisit(key: string): boolean {
    return !this.visited.has(key) && Boolean(this.visited.add(key));
  }

  private addPlace(path: string): void {
    const real = tryLstat(path) && this.follow(path);
    if (real && !isSystem(real) && !this.isGeneral(real)) this.found.paths.add(real);
  }

  /** Returns whether `path` leads to a program. */
  private addProgram(path: string): boolean {
    const real = this.follow(path);
    if (!real || !isProgram(real)) return false;
    if (!this.isFirstVisit(`program ${real}`) || isFromSystemPackage(real)) return true;
    if (!isSystem(real)) this.found.paths.add(real);
    // A link may lead to a script among somebody's documents, whose folder is then no part of a toolchain.
    if (holdsOnlySoftware(dirname(real))) this.addSurroundings(dirname(real));
    else if (!this.isGeneral(dirname(real))) this.addPlace(join(dirname(real), 'lib'));
    const interpreter = interpreterOf(real);
    if (interpreter && this.isFirstVisit(`interpreter ${interpreter}`) && this.addProgram(interpreter))
      this.addSurroundings(this.follow(dirname(interpreter)) ?? '/');
    return true;
  }

  /** Adds what the programs in a real folder may need around them. */
  private addSurroundings(folder: string): void {
    if (!this.isFirstVisit(`folder ${folder}`) || isSystem(folder)) return;
    const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
    if (packages) return this.addPlace(packages);
    // A repository's root is somebody's project, of which only the programs themselves are shown.
    if (!tryLstat(join(folder, '.git'))) this.addPlace(folder);
    this.found.programFolders.add(folder);
    if (PROGRAM_FOLDER_NAME.test(basename(folder))) this.addInstallation(dirname(folder));
  }
}

/** Leaves out each path that lies in another of them. */
function outermost(paths: Set<string>): Set<string> {
  const isInside = (path: string): boolean =>
    path !== '/' && (paths.has(dirname(path)) || isInside(dirname(path)));
  return new Set([...paths].filter((path) => !isInside(path)));
}

/** Finds toolchains, and reuses the answer for a minute while every folder on PATH is unchanged. */
export class ToolchainFinder {
  private readonly recent = new LRUCache<string, Promise<Toolchains>>(CACHE);

  /** `writable` are the folders that commands can write to. */
  find(options: SandboxOptions, env: Record<string, string>, writable: string[]): Promise<Toolchains> {
    const folders = [...new Set((env.PATH ?? '').split(':'))].filter(
      (folder) => isAbsolute(folder) && !(env.WSL_DISTRO_NAME && WINDOWS_DRIVE.test(folder)),
    );
    const prefixes = INSTALLATION_VARIABLES.flatMap((name) => env[name] || []);
    const stamps = [...folders, ...prefixes].map((folder) => {
      const stats = ifReachable(() => statSync(folder, { throwIfNoEntry: false }));
      return [folder, stats?.ino, stats?.ctimeMs];
    });
    const places = ['rustup', 'cargo', 'mise'].map((program) => placesUsedBy(program, env, options.home));
    const key = JSON.stringify([options.workspace, writable, places, stamps]);

    const search = async (): Promise<Toolchains> => {
      const searching = new ToolchainSearch(options, env, writable);
      for (const folder of folders) await searching.addFolderOnPath(folder);
      for (const prefix of prefixes) searching.addInstallation(prefix);
      return { ...searching.found, paths: outermost(searching.found.paths) };
    };
    const known = this.recent.get(key);
    if (known) return known;
    const found = search();
    this.recent.set(key, found);
    found.catch(() => this.recent.delete(key));
    return found;
  }
}
