import { isAbsolute, resolve, sep } from 'node:path';
import { auditOf } from '../policy/audit';
import { inTempFolder } from '../policy/built-in';
import { Decider, decisionWithoutRule } from '../policy/decide';
import { parseEndpoint } from '../policy/matching/endpoint';
import { makePlan } from '../policy/plan';
import type { Policy } from '../policy/policy';
import type { Access, Asker, FileAccess } from '../policy/rule';
import { plainVerdict, type Verdict, verdictOf } from '../policy/verdict';
import { PatternError } from '../policy/matching/wildcard';
import { type Action, type Audit, type FileAction, isFileAction } from '../protocol/decision';
import type { SandboxPlan } from '../protocol/sandbox-plan';
import type { DraftedFiles } from '../sandbox/sandbox';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import { isWithin } from '../support/paths';
import { canonicalise, canonicalOrSame } from '../workspace/paths/canonical';
import { IgnoredPaths } from '../workspace/repository/ignored-paths';
import type { Workspace } from '../workspace/workspace';
import { auditOfCommand } from './audit';
import { type CommandVerdict, judgeCommand } from './command';
import type { Shell } from '../protocol/run';

export type { Asker, CommandVerdict, Verdict };

export interface AccessRequest {
  action: Action;
  target: string;
  /** Absolute, or from the workspace's root. */
  cwd: string;
  /** For `run`: the command's language, where that is not the judge's own. */
  shell?: Shell;
  method?: string;
  /** For `net`: an address that the target's name was resolved to. */
  address?: string;
  args?: Record<string, unknown>;
  /** For a write. Lets a harmless change of git's configuration count as bookkeeping. */
  contents?: FileAccess['contents'];
  /** For a command's write: whether an install or a build made it. */
  isInstalled?: FileAccess['isInstalled'];
  routine?: FileAccess['routine'];
  isOnBranch?: FileAccess['isOnBranch'];
  /** The path is canonical already, and a link there is itself the target. */
  canonical?: boolean;
  isFolder?: boolean;
  /** Whether git ignores the path, where the caller knows better than git does now. */
  ignored?: boolean;
}

/** Makes an asker for this moment that has no past and no grants. */
export function askerWithoutSession(facts: Partial<Asker> & Pick<Asker, 'level'>): Asker {
  return { labels: [], time: new Date(), grants: [], owns: () => false, used: () => 0, ...facts };
}

/** Joins the facts of the file system to the engine. It caches some of them, so make one for each call. */
export class Judge {
  private readonly decider: Decider;
  private readonly ignored: IgnoredPaths;
  /** Each linked worktree has ignore files and an index of its own. */
  private readonly ignoredInWorktrees: IgnoredPaths[];
  private readonly root: string;
  private readonly home: string;
  private readonly otherNames: Map<string, string[]> | undefined;
  private readonly draft: DraftedFiles | undefined;
  private readonly shell: Shell | undefined;

  constructor(setting: {
    policy: Policy;
    workspace: Workspace;
    folders: Folders;
    asker: Asker;
    otherNames?: Map<string, string[]>;
    draft?: DraftedFiles;
    /** The language of the commands that it judges, where that is not Bash. */
    shell?: Shell;
  }) {
    const { policy, workspace, folders, asker } = setting;
    const tempFolder = asker.tempFolder && canonicalOrSame(asker.tempFolder);
    this.root = workspace.root;
    this.home = folders.home;
    this.otherNames = setting.otherNames;
    this.draft = setting.draft;
    this.shell = setting.shell;
    this.decider = new Decider(policy, tempFolder === asker.tempFolder ? asker : { ...asker, tempFolder });
    this.ignored = new IgnoredPaths(this.root, this.home, () => this.draft?.ignoreFilesOver(this.root));
    this.ignoredInWorktrees = policy.site.worktrees.map((top) => new IgnoredPaths(top, this.home));
  }

  /** A target that cannot be understood is denied. */
  access(request: AccessRequest): Verdict {
    const { action, target } = request;
    if (action === 'run') return this.command(target, request.cwd, request.shell);
    try {
      const access = this.describe({ ...request, action });
      return verdictOf(this.decider.policy.site, access, target, this.decider.decide(access));
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof PatternError)) throw error;
      return plainVerdict(
        action,
        target,
        decisionWithoutRule('deny', `This target cannot be judged: ${error.message}.`),
      );
    }
  }

  command(text: string, cwd: string, shell = this.shell): CommandVerdict {
    return judgeCommand(text, {
      decider: this.decider,
      shell,
      cwd: this.absolute(cwd, this.root),
      locate: (action, target, from) => this.locate(action, target, from),
    });
  }

  /** Says how much of an access is recorded, or gives undefined where no rule has a say. */
  audit(request: AccessRequest): Audit | undefined {
    const { action, target, cwd } = request;
    // What PowerShell text runs is never known for sure, so no rule takes it off the record.
    if (action === 'run' && this.shell === 'powershell') return 'full';
    if (action === 'run') return auditOfCommand(this.decider, target, this.command(target, cwd).operands);
    try {
      return auditOf(this.decider.policy, this.decider.asker, this.describe({ ...request, action }));
    } catch (error) {
      if (error instanceof Refusal || error instanceof PatternError) return undefined;
      throw error;
    }
  }

  /** Whether a connection to this host and port can only be judged request by request. */
  inspects(target: string): boolean {
    const endpoint = parseEndpoint(target);
    const { pool, ceiling } = this.decider.policy;
    const sets = [pool.rules, ceiling?.rules, ...this.decider.scopes.ruleSets];
    return sets.some((rules) => rules?.net.inspects(endpoint));
  }

  /** Names canonical paths that will be judged, so that git is asked about them all at once, if at all. */
  prefetch(paths: string[]): void {
    const absolute = paths.map((path) => this.absolute(path, this.root, false));
    for (const ignored of [this.ignored, ...this.ignoredInWorktrees]) ignored.expect(absolute);
  }

  isIgnored(path: string): boolean {
    return this.ignored.has(path, false) === true;
  }

  isIgnoredFolder(path: string): boolean {
    return this.ignored.has(path, true) === true;
  }

  /** `reveal`: files to show although they are hidden. It lifts no built-in or machine denial. */
  plan(reveal: string[] = []): SandboxPlan {
    const plan = makePlan(
      this.decider,
      (action, path, isFolder) => this.file(action, path, isFolder),
      reveal,
    );
    return { ...plan, prefetch: (paths) => this.prefetch(paths) };
  }

  private describe(request: AccessRequest & { action: Exclude<Action, 'run'> }): Access {
    const { action, target, cwd, contents } = request;
    if (target === '' || target.includes('\0')) throw new Refusal('it is empty, or holds a NUL character');
    if (action === 'net') return { action, endpoint: parseEndpoint(target, request.method, request.address) };
    if (!isFileAction(action)) return { action, name: target, args: request.args ?? {} };
    const from = this.absolute(cwd, this.root);
    const access = request.canonical
      ? this.file(action, isAbsolute(target) ? target : resolve(from, target), request.isFolder ?? false)
      : this.locate(action, target, from, request.isFolder);
    access.contents = contents;
    access.isInstalled = request.isInstalled;
    access.routine = request.routine;
    access.isOnBranch = request.isOnBranch;
    const { ignored } = request;
    if (ignored !== undefined) access.ignored = () => ignored;
    return access;
  }

  private locate(action: FileAction, target: string, cwd: string, isFolder?: boolean): FileAccess {
    const found = canonicalise(this.absolute(target, cwd), cwd, {
      followLast: action !== 'delete',
      files: this.draft,
    });
    const aliases = found.aliases.filter((alias) => !inTempFolder(alias, this.decider.asker));
    const access = this.file(action, found.path, isFolder ?? found.isFolder);
    return { ...access, aliases: [...access.aliases, ...aliases] };
  }

  private file(action: FileAction, path: string, isFolder: boolean): FileAccess {
    const aliases = this.otherNames?.get(path) ?? [];
    const ignored = this.ignoredInWorktrees.find(({ root }) => isWithin(root, path)) ?? this.ignored;
    return { action, path, aliases, isFolder, ignored: () => ignored.has(path, isFolder) };
  }

  /** Leaves `..` in place, since a link may come before it. */
  private absolute(path: string, from: string, expandsHome = true): string {
    // `expandHome` would drop a `..`, so it is not used here.
    if (expandsHome && (path === '~' || path.startsWith('~/') || path.startsWith(`~${sep}`)))
      return this.home + path.slice(1);
    return isAbsolute(path) ? path : from + sep + path;
  }
}
