import { lstatSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { unlessMissing } from '../../support/errors';
import { askGit, findRepository } from './git';

/** With more folders than this, listing every tracked file is cheaper than naming them. */
const MAX_PATHSPECS = 200;
/** With fewer paths than this, starting git once more to find ignored folders costs more than it saves. */
const MANY_PATHS = 200;
/** With more paths than this, git is asked about the folders by themselves, which is often all that is needed. */
const VERY_MANY_PATHS = 2000;
/**
 * Matches an ignore pattern that covers a folder itself. That excludes negations, and patterns such as `out/*` or
 * `/out**`, which git also matches with the empty name after `out/`.
 */
const NAMES_A_FOLDER = /^(?!!).*[^*/\s]\*?\/?$/;

/**
 * Tells whether git ignores canonical paths of one workspace. Answers are cached, so make a new one for each call.
 */
export class IgnoredPaths {
  private readonly answers = new Map<string, boolean | null>();
  private readonly links = new Map<string, string | null>();
  private expected: string[] = [];
  private expectedFolders: Set<string> | undefined;

  /** `draftedRoot` gives a folder that stands for the root, and whose ignore files count beside the real ones. */
  constructor(
    readonly root: string,
    private readonly home: string,
    private readonly draftedRoot?: () => string | undefined,
  ) {}

  /** Queues paths, so that git is asked about them together with the next path that has no answer yet. */
  expect(paths: string[]): void {
    this.expected = this.expected.concat(paths);
    this.expectedFolders = undefined;
  }

  /** Returns null if git could not say. A tracked file is never ignored. */
  has(path: string, isFolder: boolean): boolean | null {
    if (!this.answers.has(path))
      this.ask([path, ...this.askedWith(path, isFolder).filter((other) => !this.answers.has(other))]);
    const answer = this.answers.get(path) ?? null;
    if (!isFolder || answer !== false) return answer;
    // A pattern that ends in a slash matches a folder that does not exist yet only if the question ends in one too.
    if (!this.answers.has(path + sep)) {
      const open = this.askedWith(path, isFolder).filter(
        (other) => !this.answers.get(other) && !this.answers.has(other + sep),
      );
      this.ask([path, ...open].map((folder) => folder + sep));
    }
    return this.answers.get(path + sep) ?? null;
  }

  /** The daemon waits for git's answer, so a question about a folder does not bring all the files along. */
  private askedWith(path: string, isFolder: boolean): string[] {
    if (!isFolder || this.expected.length <= VERY_MANY_PATHS) return this.expected;
    const folders = (this.expectedFolders ??= new Set(this.expected.map((other) => dirname(other))));
    return folders.has(path) ? this.expected.filter((other) => folders.has(other)) : this.expected;
  }

  private ask(paths: string[]): void {
    for (const path of paths) this.answers.set(path, false);
    const prefix = this.root + sep;
    const inside = paths.filter((path) => path.startsWith(prefix) && path !== prefix);
    if (inside.length === 0 || !findRepository(this.root)) return;

    const folders = inside.length > MANY_PATHS ? this.ignoredFolders(inside) : [];
    const asked = inside.filter((path) => !folders.some((folder) => path.startsWith(folder)));
    const answer = this.checkIgnore(asked);
    const ignored = new Set(answer);
    const tracked =
      answer && this.trackedAmong(answer.concat(folders.map((folder) => this.question(folder))));
    const spared = new Set(asked.filter((path) => !ignored.has(this.question(path))));
    for (const path of inside)
      this.answers.set(path, tracked && !spared.has(path) && !tracked.has(this.spell(path)));
  }

  /**
   * Finds the topmost folders among `paths` that git ignores, each with a final separator. No pattern can include
   * anything beneath one again, so an install needs one question instead of thousands.
   */
  private ignoredFolders(paths: string[]): string[] {
    const parents = new Set(paths.map((path) => dirname(path)));
    const folders = new Set(paths.filter((path) => parents.has(path)));
    const tops = [...folders].filter((path) => !folders.has(dirname(path))).map((path) => path + sep);
    if (tops.length === 0 || tops.length > MAX_PATHSPECS) return [];
    // Git answers each question with four fields: the pattern's file, its line, the pattern, and the question.
    const answer = this.checkIgnore(tops, '--verbose', '--non-matching') ?? [];
    return tops.filter((_, index) => NAMES_A_FOLDER.test(answer[4 * index + 2] ?? ''));
  }

  private spell(path: string): string {
    return path.slice(this.root.length + 1).replaceAll(sep, '/');
  }

  /**
   * Git refuses a path that leads through a link, as happens where a folder replaces one, so the link is asked
   * about.
   */
  private question(path: string): string {
    return `./${this.spell(this.firstLink(path.slice(0, path.lastIndexOf(sep))) ?? path)}`;
  }

  private checkIgnore(paths: string[], ...flags: string[]): string[] | null {
    const input = paths.map((path) => `${this.question(path)}\0`).join('');
    // With the index, git would search all of it for each path.
    const args = ['check-ignore', '--no-index', '--stdin', '-z', ...flags];
    const real = this.git(args, input);
    const drafted = this.draftedRoot?.();
    const top = drafted && findRepository(this.root)?.top;
    if (!real || !drafted || !top) return real;
    const places = [
      '-C',
      drafted,
      `--git-dir=${top}/.git`,
      `--work-tree=${resolve(drafted, relative(this.root, top))}`,
    ];
    const more = this.git([...places, ...args], input) ?? [];
    // With flags, each question has its fields in both answers, which are empty where no pattern matches.
    return flags.length > 0 ? real.map((field, index) => field || (more[index] ?? '')) : [...real, ...more];
  }

  private trackedAmong(questions: string[]): Set<string> | null {
    if (questions.length === 0) return new Set();
    const tops = [...new Set(questions.map((question) => question.split('/')[1] ?? '.'))];
    const pathspecs = tops.length > MAX_PATHSPECS ? [] : tops;
    const listed = this.git([
      '--literal-pathspecs',
      'ls-files',
      '-z',
      '--recurse-submodules',
      '--',
      ...pathspecs,
    ]);
    return listed && new Set(listed);
  }

  private firstLink(folder: string): string | null {
    let link = folder === this.root ? null : this.links.get(folder);
    if (link === undefined) {
      const stats = (): ReturnType<typeof lstatSync> => lstatSync(folder, { throwIfNoEntry: false });
      link = this.firstLink(dirname(folder)) ?? (unlessMissing(stats)?.isSymbolicLink() ? folder : null);
      this.links.set(folder, link);
    }
    return link;
  }

  private git(args: string[], input?: string): string[] | null {
    return askGit(this.root, this.home, args, input);
  }
}
