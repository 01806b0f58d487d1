// Gives commands the user's git configuration. Each of its files is copied into the private home folder without its
// credentials (sharing.ts). An include stays an include, so git itself decides where a condition holds.
import { renameSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { describeError } from '../../../support/errors';
import { newId, sha256 } from '../../../support/ids';
import { expandHome } from '../../../support/paths';
import { oneLine } from '../../../support/text';
import { canonicalOrSame } from '../../../workspace/paths/canonical';
import { findRepository } from '../../../workspace/repository/git';
import { tryLstat } from '../../files';
import type { Command, SandboxOptions } from '../../sandbox';
import { fileHoldsCredential } from '../credentials';
import { isWritableWay } from '../writable-ways';
import { formatGitSettings, GitConfigFiles, type GitSetting } from './config-file';
import { NamedFiles } from './named-files';
import { changesResults, isBasic, isHostOnly, mayHoldCredential, replacementFor } from './sharing';

const SYSTEM_FILE = '/etc/gitconfig';
const INCLUDE = /^include(if\..*)?\.path$/s;
/**
 * Landing a file moves its change time, so git must not go by that. Git's maintenance must not go on in the
 * background, where its writes would wait for the session's end.
 */
const OWN_SETTINGS: GitSetting[] = ['core.trustctime', 'gc.autodetach', 'maintenance.autodetach'].map(
  (key) => ({ key, value: 'false' }),
);

export function gitSettingsFolder(env: Record<string, string>, home: string): string {
  const { XDG_CONFIG_HOME = '' } = env;
  return join(isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(home, '.config'), 'git');
}

/** One reading of the configuration, for one command. */
class Copying {
  /** The text of each copy, by its name in the private home folder. */
  readonly copies = new Map<string, string>();
  readonly notes: string[] = [];
  readonly named: NamedFiles;
  private readonly writable: string[];

  constructor(
    private readonly options: SandboxOptions,
    private readonly command: Command,
    private readonly files: GitConfigFiles,
  ) {
    const { plan } = command;
    this.writable = [options.workspace, options.gitFolder ?? [], plan.writable, plan.forbidden].flat();
    this.named = new NamedFiles(options, plan, this.writable);
  }

  async copyAll(): Promise<void> {
    const { env } = this.command;
    const { home } = this.options;
    const folder = gitSettingsFolder(env, home);
    const own = env.GIT_CONFIG_GLOBAL
      ? [env.GIT_CONFIG_GLOBAL]
      : [join(folder, 'config'), join(home, '.gitconfig')];
    // Commands read the system's file themselves, unless it is hidden for a credential.
    const system = fileHoldsCredential(SYSTEM_FILE) ? [SYSTEM_FILE] : [];
    const attributes = { key: 'core.attributesfile', value: join(folder, 'attributes') };
    const settings: GitSetting[] = env.XDG_CONFIG_HOME && tryLstat(attributes.value) ? [attributes] : [];
    this.named.addNamedBy(attributes, true);
    for (const path of [...system, ...own].filter(isAbsolute)) settings.push(...(await this.share(path, [])));
    this.copies.set('.gitconfig', formatGitSettings([...settings, ...OWN_SETTINGS]));
    await this.findClosedHooks();
    for (const path of this.named.closed)
      this.notes.push(
        `Git here runs without ${oneLine(path)}, which git uses outside the sandbox, because it is closed to commands or may hold a credential. The user can show it with an \`allow\` rule for reading it.`,
      );
  }

  /** Git skips in silence a hook that it cannot see. What a repository names is never opened, so it is only reported. */
  private async findClosedHooks(): Promise<void> {
    const repository = findRepository(this.options.workspace);
    if (!repository) return;
    const settings = await this.files.read(join(repository.common, 'config'));
    const named = settings?.findLast(({ key }) => key === 'core.hookspath')?.value;
    const folder = named
      ? resolve(repository.top, expandHome(named, this.options.home))
      : join(repository.common, 'hooks');
    this.named.findClosedIn(folder);
  }

  /** Gives what commands may see of a file. `above` are the files through which it is included. */
  private async share(path: string, above: string[]): Promise<GitSetting[]> {
    const all = await this.files.read(path);
    if (!all) this.notes.push(`Git cannot read ${oneLine(path)}, so git here runs without those settings.`);
    if (!all?.length) return [];
    const isChosen = above.some((file) => isWritableWay(file, this.writable));
    const isWritable = isChosen || isWritableWay(path, this.writable);
    const isClosed =
      [path, canonicalOrSame(path)].some((name) => this.command.plan.restrictions.hides(name, false)) ||
      (isChosen && this.command.plan.hides(canonicalOrSame(path), false));
    if (isClosed && !all.every(isBasic))
      this.notes.push(
        `Git here has only the user's identity from ${oneLine(path)}, because that file is closed to agents.`,
      );

    const shared: GitSetting[] = [];
    const replacements: GitSetting[] = [];
    for (const setting of all) {
      // The ignore file is copied to git's usual place for it (home.ts).
      if (isHostOnly(setting) || setting.key === 'core.excludesfile') continue;
      if (mayHoldCredential(setting)) {
        replacements.push(...replacementFor(setting));
        if (changesResults(setting) && !isClosed) this.noteLeftOut(setting, path);
      } else if (INCLUDE.test(setting.key)) shared.push(...(await this.include(setting, path, above)));
      else if (!isClosed || isBasic(setting)) {
        shared.push(setting);
        this.named.addNamedBy(setting, !isWritable);
      }
    }
    return [...shared, ...replacements];
  }

  private noteLeftOut({ key }: GitSetting, path: string): void {
    const name = mayHoldCredential({ key, value: null }) ? 'a setting' : `\`${oneLine(key)}\``;
    this.notes.push(
      `Git here runs without ${name} of ${oneLine(path)}, because it may hold a credential. The user can take the credential out of it.`,
    );
  }

  private async include({ key, value }: GitSetting, from: string, above: string[]): Promise<GitSetting[]> {
    const { home } = this.options;
    const path = resolve(dirname(from), expandHome(value ?? '', home));
    if (path === from || above.includes(path)) return [];
    const text = formatGitSettings(await this.share(path, [...above, from]));
    const name = `.gitconfig-${sha256(text).slice(0, 12)}`;
    this.copies.set(name, text);
    // The copy lies elsewhere, and the private home folder may too.
    const anchored = key.replace(/^(includeif\.gitdir(?:\/i)?:)([~.])(?=\/)/, (_, start: string, base) => {
      const folder = base === '~' ? canonicalOrSame(home) : dirname(canonicalOrSame(from));
      return start + folder.replace(/[*?[\\]/g, '\\$&');
    });
    return [{ key: anchored, value: name }];
  }
}

/** The user's git configuration in one sandbox. */
export class UserGit {
  private readonly files = new GitConfigFiles();
  private readonly written = new Map<string, string>();
  private readonly told = new Set<string>();

  /** The private home folder is `home` in the folder of `options`. `tell` takes a note for the agent. */
  constructor(
    private readonly options: SandboxOptions,
    private readonly tell: (note: string) => void,
  ) {}

  /** Brings the copies up to date, and gives the files that they name. */
  async prepare(command: Command): Promise<NamedFiles> {
    const copying = new Copying(this.options, command, this.files);
    await copying.copyAll();
    const { copies, notes, named } = copying;
    try {
      for (const [name, text] of copies) if (this.written.get(name) !== text) this.write(name, text);
    } catch (error) {
      notes.push(`Git's settings could not be copied into the sandbox: ${describeError(error)}.`);
    }
    for (const note of command.argv.some((word) => /\bgit\b/.test(word)) ? notes : []) {
      if (!this.told.has(note)) this.tell(note);
      this.told.add(note);
    }
    return named;
  }

  /** A command may have left a link under that name. A rename replaces it, where a write would follow it. */
  private write(name: string, text: string): void {
    const draft = join(this.options.folder, newId('git'));
    writeFileSync(draft, text);
    renameSync(draft, join(this.options.folder, 'home', name));
    this.written.set(name, text);
  }
}
