// Outside the workspace, a policy closes whatever no rule opens. Ordinary work needs more than rules name: the
// toolchains on the user's PATH, the files that their git settings name, and the system's settings. These are the
// openings, and commands can read them.
// A rule that restricts reading still holds inside them, and so do the tests for credentials (credentials.ts).

import { dirname } from 'node:path';
import { isInDependencyFolder } from '../../protocol/dependency-folders';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import { isBeneath, isWithin } from '../../support/paths';
import { tryLstat } from '../files';
import type { Command, SandboxOptions, WithheldToolchain } from '../sandbox';
import type { ScanFilter } from '../scan';
import {
  fileHoldsCredential,
  hasCredentialName,
  isCredentialAmongPrograms,
  isCredentialOfTool,
  isToolSettingsFile,
} from './credentials';
import { isClosedGitFile, type NamedFiles } from './git/named-files';
import { followLinks } from './link-chains';
import { versionFilesAbove } from './toolchain-layouts';
import type { FolderOnPath, ToolchainFinder, Toolchains } from './toolchains';

export const SYSTEM_SETTINGS = '/etc';
/** ssh refuses to start with included settings whose owner it does not know, and in a sandbox it knows no other user. */
const CLOSED_SETTINGS = ['/etc/airlock', '/etc/ssh/ssh_config.d'];

function isPrivateSystemSetting(path: string, isFolder: boolean): boolean {
  const stats = tryLstat(path);
  if (!stats || CLOSED_SETTINGS.includes(path) || hasCredentialName(path, isFolder)) return true;
  const forEveryone = isFolder ? 0o005 : 0o004;
  return (stats.mode & forEveryone) !== forEveryone || fileHoldsCredential(path);
}

export class Openings {
  /** The canonical paths of toolchains. */
  readonly paths: string[];
  /** The links that lead to them, with their targets. */
  readonly links: Map<string, string>;

  private constructor(
    private readonly plan: SandboxPlan,
    private readonly toolchains: Toolchains,
    private readonly gitFiles: NamedFiles,
    versionFiles: string[],
  ) {
    const links = [...toolchains.links, ...gitFiles.links];
    const paths = [...toolchains.paths, ...gitFiles.paths];
    for (const chain of versionFiles.map(followLinks)) {
      if (!chain || !tryLstat(chain.real)?.isFile() || fileHoldsCredential(chain.real)) continue;
      paths.push(chain.real);
      links.push(...chain.links);
    }
    this.paths = paths.filter((path) => !this.isClosed(path, tryLstat(path)?.isDirectory() ?? false));
    this.links = new Map(links.filter(([link]) => !plan.restrictions.hides(link, false)));
  }

  static async find(
    options: SandboxOptions,
    command: Command,
    finder: ToolchainFinder,
    gitFiles: NamedFiles,
  ): Promise<Openings> {
    const { plan, env } = command;
    const own = [options.workspace, options.gitFolder ?? [], plan.writable, plan.forbidden].flat();
    const toolchains = await finder.find(options, env, own);
    const versionFiles = versionFilesAbove(options.workspace, options.home).filter(
      (path) => !own.some((root) => isWithin(root, path)),
    );
    return new Openings(plan, toolchains, gitFiles, versionFiles);
  }

  /** What to hide in a root: what the policy hides, except where an opening shows it. */
  filterFor(root: string): ScanFilter {
    const { plan } = this;
    const opened = [SYSTEM_SETTINGS, ...this.paths, ...this.links.keys()].filter(
      (path) => isWithin(root, path) || isWithin(path, root),
    );
    if (opened.length === 0) return plan;
    const programFolders = [...this.toolchains.programFolders].filter((folder) => isWithin(root, folder));
    const isOpened = (path: string): boolean => opened.some((outer) => isWithin(outer, path));
    const inOpenings: ScanFilter = {
      key: JSON.stringify([plan.restrictions.key, opened, programFolders]),
      hides: (path, isFolder) => this.isClosed(path, isFolder),
      mayHideBeneath: (folder) => !isInDependencyFolder(folder) || plan.restrictions.mayHideBeneath(folder),
      deniesWrite: () => true,
      judgesByContent: (path) =>
        isWithin(SYSTEM_SETTINGS, path) ||
        isToolSettingsFile(path) ||
        this.isAmongPrograms(path) ||
        this.isForGit(path),
    };
    // A toolchain is large. Where the policy names nothing in it, its scan need not be repeated for each new grant.
    const named = [...plan.readable, ...plan.writable];
    if (this.paths.includes(root) && !named.some((path) => isWithin(root, path) || isWithin(path, root)))
      return inOpenings;

    const leadsToOpening = (path: string): boolean => opened.some((inner) => isBeneath(path, inner));
    return {
      ...inOpenings,
      key: JSON.stringify([plan.key, opened, programFolders]),
      hides: (path, isFolder) =>
        plan.hides(path, isFolder) &&
        (isOpened(path) ? this.isClosed(path, isFolder) : !leadsToOpening(path)),
      mayHideBeneath: (folder) =>
        plan.mayHideBeneath(folder) && (!isOpened(folder) || inOpenings.mayHideBeneath(folder)),
      deniesWrite: (path, isFolder) => plan.deniesWrite(path, isFolder),
    };
  }

  /** The folders on PATH with programs that the caller would run and a command cannot, given what it sees. */
  withheldToolchains(isShown: (path: string) => boolean): WithheldToolchain[] {
    const { onPath } = this.toolchains;
    const canRun = ({ real, programs }: FolderOnPath, name: string): boolean => {
      const target = programs.get(name);
      const link = `${real}/${name}`;
      return target !== undefined && isShown(target) && (isShown(link) || this.links.has(link));
    };
    return onPath.flatMap((one, place) => {
      const isShadowed = (name: string): boolean =>
        onPath.slice(0, place).some(({ programs }) => programs.has(name));
      const programs = one.mayBeClosed.filter((name) => !canRun(one, name) && !isShadowed(name));
      const replaced = programs.filter((name) =>
        onPath.slice(place + 1).some((later) => canRun(later, name)),
      );
      return programs.length > 0 ? { folder: one.folder, programs, replaced } : [];
    });
  }

  /** The real paths of the programs of this name on PATH. */
  locate(program: string): string[] {
    return this.toolchains.onPath.flatMap(({ programs }) => programs.get(program) ?? []);
  }

  private isAmongPrograms(file: string): boolean {
    return this.toolchains.programFolders.has(dirname(file));
  }

  private isForGit(path: string): boolean {
    return [...this.gitFiles.paths].some((named) => isWithin(named, path));
  }

  private isClosed(path: string, isFolder: boolean): boolean {
    if (this.plan.restrictions.hides(path, isFolder)) return true;
    if (this.isForGit(path) && isClosedGitFile(path, isFolder)) return true;
    return isWithin(SYSTEM_SETTINGS, path)
      ? isPrivateSystemSetting(path, isFolder)
      : isCredentialOfTool(path, isFolder) || (this.isAmongPrograms(path) && isCredentialAmongPrograms(path));
  }
}
