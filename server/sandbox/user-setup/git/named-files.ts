// Finds the files that the user's git settings name: hooks, attributes, templates, and the scripts of aliases and
// filters. They are shown read-only, as toolchains are, and nothing is followed from a place that commands can write to.
import { readdirSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { expandHome, isWithin } from '../../../support/paths';
import { ifReachable, tryLstat } from '../../files';
import type { SandboxOptions } from '../../sandbox';
import { isCredentialAmongPrograms, isCredentialOfTool } from '../credentials';
import { generalFolderTest } from '../general-folders';
import { followLinks } from '../link-chains';
import { SYSTEM_FOLDERS } from '../toolchains';
import { isWritableWay } from '../writable-ways';
import type { GitSetting } from './config-file';

const NAMES_FILE =
  /^(core\.attributesfile|commit\.template|blame\.ignorerevsfile|diff\.orderfile|mailmap\.file)$/;
const NAMES_FOLDER = /^(core\.hookspath|init\.templatedir)$/;
const NAMES_COMMAND =
  /^((alias|filter|pager)\..*|(diff|merge|difftool|mergetool|hook|trailer)\.(.*\.)?(command|cmd|textconv|driver|external)|core\.(editor|pager)|sequence\.editor|interactive\.difffilter)$/s;
const PATH_IN_COMMAND = /(?<=^|[\s!"'=;(|&])(?:~|\$HOME|\$\{HOME\})?\/[^\s"';)|&<>]+/g;
const SCRIPT_NAME = /\.(py|rb|pl|[cm]?js)$/;

/** A folder of hooks is often a clone, whose own configuration may hold a login. */
export function isClosedGitFile(path: string, isFolder: boolean): boolean {
  return basename(path) === '.git' || isCredentialOfTool(path, isFolder) || isCredentialAmongPrograms(path);
}

export class NamedFiles {
  /** Canonical files and folders to show. */
  readonly paths = new Set<string>();
  /** The links that lead to them, with their targets. */
  readonly links = new Map<string, string>();
  /** What git would use, and a command does not see. */
  readonly closed = new Set<string>();

  constructor(
    private readonly options: SandboxOptions,
    private readonly plan: SandboxPlan,
    private readonly writable: string[],
  ) {}

  /** `mayOpen` is false for a setting that a command could have written. */
  addNamedBy({ key, value }: GitSetting, mayOpen: boolean): void {
    if (!value) return;
    const { home } = this.options;
    if (NAMES_FILE.test(key)) this.add(expandHome(value, home), 'file', mayOpen);
    if (NAMES_FOLDER.test(key)) this.addFolder(expandHome(value, home), mayOpen);
    for (const word of (NAMES_COMMAND.test(key) && value.match(PATH_IN_COMMAND)) || [])
      this.add(expandHome(word.replace(/^\$\{?HOME\}?/, '~'), home), 'program', mayOpen);
  }

  /** Notes a folder of hooks, or the targets of its links, where those are closed. It opens nothing. */
  findClosedIn(folder: string): void {
    const real = followLinks(folder)?.real;
    if (!real || this.paths.has(real)) return;
    if (this.plan.hides(real, true)) return void this.closed.add(real);
    for (const entry of ifReachable(() => readdirSync(real, { withFileTypes: true })) ?? []) {
      const target = entry.isSymbolicLink() ? followLinks(join(real, entry.name))?.real : undefined;
      const isShown = !target || [...this.paths].some((path) => isWithin(path, target));
      if (!isShown && this.plan.hides(target, false)) this.closed.add(target);
    }
  }

  private addFolder(path: string, mayOpen: boolean): void {
    const real = this.add(path, 'folder', mayOpen);
    if (!real) return;
    for (const name of ifReachable(() => readdirSync(real)) ?? [])
      this.add(join(real, name), 'program', true);
  }

  /** Gives the real path, where it is shown. */
  private add(path: string, kind: 'file' | 'folder' | 'program', mayOpen: boolean): string | undefined {
    const chain = isAbsolute(path) ? followLinks(path) : undefined;
    const stats = chain && tryLstat(chain.real);
    if (!chain || !stats || !(kind === 'folder' ? stats.isDirectory() : stats.isFile())) return undefined;
    const { real, links } = chain;
    // Any other file in a command is its data, which may be anything.
    if (kind === 'program' && (stats.mode & 0o111) === 0 && !SCRIPT_NAME.test(real)) return undefined;
    const isIn = (roots: string[], step: string): boolean => roots.some((root) => isWithin(root, step));
    const isFolder = kind === 'folder';
    const isClosed =
      !mayOpen ||
      isWritableWay(path, this.writable) ||
      this.plan.restrictions.hides(real, isFolder) ||
      isClosedGitFile(real, isFolder) ||
      (isFolder && generalFolderTest(this.options)(real));
    if (isClosed && this.plan.hides(real, isFolder)) return void this.closed.add(real);

    for (const [link, target] of mayOpen ? links : [])
      if (!isIn([...this.writable, ...SYSTEM_FOLDERS], link)) this.links.set(link, target);
    if (isClosed || isIn(SYSTEM_FOLDERS, real)) return undefined;
    if (!isIn([...this.paths], real)) this.paths.add(real);
    return real;
  }
}
