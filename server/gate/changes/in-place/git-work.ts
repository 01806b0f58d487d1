// A person commits, switches and stashes while a command runs, and git's files do not say who ran git. Its reflogs do
// say what was done. Only where the command's own words account for all of that are git's files taken for its work.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { analyse } from '../../../shell/analyse';
import { programName } from '../../../shell/command';
import { isBeneath } from '../../../support/paths';
import { entryOnDisk, isOnDisk } from '../../../workspace/files/on-disk';
import type { Change, ChangeSet, Entry } from '../../../workspace/files/change-set';
import { bytesOf } from '../../../workspace/files/entries';
import type { OthersGitWork } from '../../../workspace/repository/authorship/others-git-work';
import { askGit, findRepository } from '../../../workspace/repository/git';
import type { Loss } from '../../../workspace/repository/losses/losses';
import { asModelsSeeIt } from '../../../workspace/files/text-edits';

const STATE =
  /(^|\/)((refs|logs|objects|lfs|reftable|rebase-merge|rebase-apply|sequencer)(\/|$)|([A-Z_]+|index|sharedindex\.\w+|packed-refs|shallow)$)/;
const SETTING = /(^|\/)(hooks\/|(config|config\.worktree|alternates)$)/;
const NAMED_REF = /(^|\/)refs\/(heads|tags|remotes)\//;
const BRANCH = /(?<!logs\/)refs\/heads\//;
const REF = /(^|\/)(refs\/|packed-refs$)/;
const LOG = /(^|\/)logs\//;
const STORE = /(^|\/)(objects|lfs)(\/|$)/;
const MAKES_NO_COMMIT = /\t(branch|checkout|reset): /;
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

/** The subcommands that write a reflog entry under another name than their own. */
const ALSO_LOGGED_BY = new Map([
  ['checkout', ['switch', 'bisect']],
  ['branch', ['checkout', 'switch', 'worktree']],
  ['reset', ['stash', 'worktree']],
  ['update', ['push']],
]);
/** These change refs and leave no entry. */
const UNLOGGED = 'branch tag gc pack-refs stash reflog fetch pull remote update-ref init clone'.split(' ');
const WRITING = [
  ...UNLOGGED,
  ...'add rm mv commit checkout switch restore reset merge rebase revert cherry-pick am apply'.split(' '),
  ...'push bisect worktree submodule prune repack update-index'.split(' '),
];

function linesOf(entry: Entry | null): string[] {
  return entry?.type === 'file' ? bytesOf(entry).toString().split('\n').filter(Boolean) : [];
}

function addedLines({ before, after }: Change): string[] {
  const old = new Set(linesOf(before));
  return linesOf(after).filter((line) => !old.has(line));
}

/** Returns the words of each simple command in a command line. */
export function commandsIn(text: string): string[][] {
  const analysis = analyse(text);
  return 'limit' in analysis ? [] : analysis.commands.map(({ words }) => words.map((word) => word.text));
}

/** All the words that the command's text gives to git. */
function gitWords(text: string): Set<string> {
  return new Set(
    commandsIn(text)
      .filter(([program = '']) => programName(program) === 'git')
      .flatMap((words) => words.flatMap((word) => word.split('\n')))
      .map((word) => word.replace(/^(-m|--message=)(?=.)/, '').trim()),
  );
}

function accountsFor(words: Set<string>, log: string, line: string): boolean {
  if (log.endsWith('refs/stash')) return words.has('stash');
  const message = line.split('\t')[1] ?? '';
  const action = /^[\w-]*/.exec(message)?.[0].toLowerCase() ?? '';
  if (action === 'commit') return words.has('commit') && words.has(message.replace(/^.*?: /, ''));
  if (action === 'checkout' && !words.has(message.split(' ').at(-1) ?? '')) return false;
  return [action, ...(ALSO_LOGGED_BY.get(action) ?? [])].some((name) => words.has(name));
}

function blobIds(entry: Entry, length: number): string[] {
  if (entry.type === 'folder') return [];
  const bytes = entry.type === 'link' ? Buffer.from(entry.target) : bytesOf(entry);
  // Git may store a file with other line endings than it has on disk.
  return [bytes, Buffer.from(asModelsSeeIt(bytes.toString('latin1')), 'latin1')].map((content) =>
    createHash(length === 40 ? 'sha1' : 'sha256')
      .update(`blob ${content.length}\0`)
      .update(content)
      .digest('hex'),
  );
}

/** What happened to git's refs, reflogs, index and objects while a command ran. */
export class GitWork {
  /** Those changes, with the name of each inside its git folder. Git's settings and hooks are not among them. */
  private readonly state = new Map<string, { change: Change; name: string }>();
  /** Whether all of it is the command's own doing. */
  readonly isOwn: boolean;
  /** The paths among them that an undo may take back. Beside somebody else's work, those are only deletions. */
  readonly undoable: Set<string>;

  /** `text` is the command, or empty where it cannot account for anything. */
  constructor(
    changes: ChangeSet,
    gitFolder: string | null,
    text: string,
    private readonly others: OthersGitWork,
  ) {
    for (const change of changes) {
      const { path } = change;
      const inner =
        gitFolder !== null && isBeneath(gitFolder, path)
          ? path.slice(gitFolder.length + 1)
          : /[\\/]\.git[\\/](.*)$/s.exec(path)?.[1];
      const name = inner?.replaceAll(sep, '/');
      if (name && STATE.test(name) && (NAMED_REF.test(name) || !SETTING.test(name)))
        this.state.set(path, { change, name });
    }
    const fitsWords = this.state.size === 0 || this.isEmptyRepository() || this.isDoneBy(gitWords(text));
    this.isOwn = fitsWords && others.isEmpty;
    const undoable = this.isOwn ? this.changes : fitsWords ? this.ownDeletions() : [];
    this.undoable = new Set(undoable.map(({ path }) => path));
  }

  get changes(): ChangeSet {
    return [...this.state.values()].map(({ change }) => change);
  }

  /** Whether anything was committed, or any branch moved. */
  get hasEntries(): boolean {
    return this.entries().length > 0;
  }

  has(path: string): boolean {
    return this.state.has(path);
  }

  /** Those of these changes that go back with the `refused` ones. No commit that a person may have made is dropped. */
  toPutBack(refused: ChangeSet, byPerson: boolean, losses: Loss[]): ChangeSet {
    if (!refused.some(({ path }) => this.has(path)) && !this.isRemoved()) return [];
    const hasMoved =
      this.files(BRANCH).some(({ change }) => change.after) || this.files(/reftable\//).length > 0;
    const toLeave = this.others.pathsToLeave(losses);
    const isSafe = this.isOwn || (!hasMoved && !this.hasEntries && toLeave.size === 0);
    // They go back together only while nobody has used git since.
    if (
      ((byPerson && isSafe) || this.isRemoved()) &&
      this.changes.every(({ path, after }) => isOnDisk(path, after))
    )
      return this.changes;
    if (losses.length === 0) return [];
    // Objects move no ref, and with them a lost commit can be had again by its id.
    const objects = [...this.state.values()].filter(({ change, name }) => change.before && STORE.test(name));
    const refs = byPerson ? this.lostRefs(losses).filter(({ path }) => !toLeave.has(path)) : [];
    return [...objects.map(({ change }) => change), ...refs];
  }

  /** The paths among `changes` that are as a commit, a switch or a pull of that time has left them. */
  committed(changes: ChangeSet, root: string, home: string): Set<string> {
    const top = this.isOwn ? undefined : findRepository(root)?.top;
    if (top === undefined) return new Set();
    const dotGit = join(top, '.git');
    const pointer = entryOnDisk(dotGit)?.type === 'file' ? readFileSync(dotGit, 'utf8').trim() : '.git';
    const log = this.state.get(resolve(top, pointer.replace(/^gitdir: /, ''), 'logs', 'HEAD'));
    const first = log && /^[0-9a-f]{40,64}/.exec(addedLines(log.change)[0] ?? '')?.[0];
    if (!first) return new Set();
    const from = /^0+$/.test(first) ? EMPTY_TREE : first;
    const answer = askGit(top, home, ['diff-tree', '-r', '-z', '--no-renames', from, 'HEAD', '--']) ?? [];
    const ids = new Map<string, string>();
    for (let at = 0; at < answer.length; at += 2)
      ids.set(join(top, answer[at + 1] ?? ''), answer[at]?.split(' ')[3] ?? '');
    const matching = changes.filter(({ path, after }) => {
      const id = ids.get(path);
      return id !== undefined && (after ? blobIds(after, id.length).includes(id) : /^0+$/.test(id));
    });
    return new Set(matching.map(({ path }) => path));
  }

  private ownDeletions(): ChangeSet {
    const toLeave = this.others.pathsToLeave([]);
    const objects = this.files(STORE).map(({ change }) => change);
    return [...objects, ...this.lostRefs([])].filter(({ path, after }) => !after && !toLeave.has(path));
  }

  private isRemoved(): boolean {
    return this.files(/^HEAD$/).some(({ change }) => !change.after);
  }

  /** The refs and reflogs that were deleted or overwritten, and that can come back beside a person's work. */
  private lostRefs(losses: Loss[]): ChangeSet {
    const hasCommits = this.entries().some(({ line }) => !MAKES_NO_COMMIT.test(line));
    const lostBy = new Set(losses.map(({ path }) => path));
    // A loose ref that comes back would hide the newer value that `git gc` has packed.
    const packed = this.files(/packed-refs$/).flatMap(({ change }) => linesOf(change.after));
    const names = new Set(packed.map((line) => line.split(' ')[1]));
    return this.files(/(^|\/)(refs\/|logs\/|packed-refs$|index$)/)
      .filter(({ change, name }) =>
        change.after
          ? !hasCommits && lostBy.has(change.path)
          : !names.has(name.replace(/^.*?(?=refs\/)/, '')),
      )
      .map(({ change }) => change);
  }

  private files(pattern: RegExp): { change: Change; name: string }[] {
    return [...this.state.values()].filter(
      ({ change, name }) => pattern.test(name) && (change.after ?? change.before)?.type === 'file',
    );
  }

  private entries(): { log: string; line: string }[] {
    return this.files(LOG).flatMap(({ change, name }) =>
      addedLines(change).map((line) => ({ log: name, line })),
    );
  }

  /** Whether the changes only make a repository with no commits. `cargo new` does that without running `git`. */
  private isEmptyRepository(): boolean {
    const files = this.files(/./);
    return files.length > 0 && files.every(({ change, name }) => name === 'HEAD' && !change.before);
  }

  private isDoneBy(words: Set<string>): boolean {
    if (!WRITING.some((name) => words.has(name)) || this.files(/reftable\//).length > 0) return false;
    const entries = this.entries();
    if (!entries.every(({ log, line }) => accountsFor(words, log, line))) return false;
    const logged = new Set(entries.map(({ log }) => log.replace(LOG, '$1')));
    const unlogged = this.files(REF).filter(({ name }) => !LOG.test(name) && !logged.has(name));
    if (unlogged.some(({ change, name }) => change.after && BRANCH.test(name))) return false;
    return unlogged.length === 0 || UNLOGGED.some((name) => words.has(name));
  }
}
