// Tells which edits of a repository the words of a command explain. It errs towards "not explained", because an
// edit that is wrongly left in place costs one git command, and one that is wrongly put back is lost work.

import { basename } from 'node:path';
import type { IndexEdit, RefEdit, StashEdit } from './git-edits';

interface GitCall {
  subcommand: string;
  options: string[];
  operands: string[];
}

const GLOBAL_OPTION_WITH_VALUE = /^(-C|-c|--git-dir|--work-tree|--namespace)$/;
/** A message is no operand, even where it happens to be the name of a file. */
const MESSAGE_OPTION = /^(-[a-z]*m|--message)$/;
/** The shell or git expands such a word, so its text does not say what it names. */
const EXPANDED = /[$`*?[{]/;

const STAGES_NAMED_FILES = /^(add|stage|rm|mv|commit|reset|restore|checkout|update-index)$/;
const STAGES_WHAT_IT_WRITES = /^(merge|pull|rebase|cherry-pick|revert|am|apply|stash|mv)$/;
const RESETS_THE_INDEX =
  /^(checkout|switch|reset|merge|pull|rebase|cherry-pick|revert|am|stash|bisect|worktree)$/;
const WRITES_NAMED_REFS =
  /^(branch|tag|checkout|switch|worktree|rebase|update-ref|symbolic-ref|fetch|stash)$/;
const TALKS_TO_REMOTES = /^(fetch|pull|push|remote|submodule)$/;

function parseGitCall(words: string[]): GitCall {
  let at = 1;
  while (words[at]?.startsWith('-')) at += GLOBAL_OPTION_WITH_VALUE.test(words[at] ?? '') ? 2 : 1;
  const subcommand = words[at] ?? '';
  const rest = words.slice(at + 1);
  const isMessage = (index: number): boolean =>
    /^(commit|tag|stash|merge)$/.test(subcommand) && MESSAGE_OPTION.test(rest[index - 1] ?? '');
  const args = rest.filter((_, index) => !isMessage(index));
  return {
    subcommand,
    options: args.filter((word) => word.startsWith('-')),
    operands: args.filter((word) => !word.startsWith('-')),
  };
}

const hasOption = ({ options }: GitCall, pattern: RegExp): boolean =>
  options.some((one) => pattern.test(one));

/** The operands come from an expansion, or from a program such as `xargs`. */
const hasUnknownOperands = ({ operands }: GitCall): boolean =>
  operands.length === 0 || operands.some((word) => EXPANDED.test(word));

/** The folder in which git ran is not known, so an operand matches at any depth. */
function namesFile(operand: string, { name, workingPath }: IndexEdit): boolean {
  const inner = operand.replace(/^(:\/|\.\.?(\/|$))+|\/+$/g, '');
  return inner === '' || `/${name}/`.includes(`/${inner}/`) || `${workingPath}/`.startsWith(`${inner}/`);
}

function stagesEverything(call: GitCall): boolean {
  if (call.subcommand === 'commit') return hasOption(call, /^(-[b-ln-z]*a|--all$)/);
  return call.operands.length === 0 && hasOption(call, /^(-[a-z]*[Au]|--all$|--update$)/);
}

export class CommandWords {
  private readonly calls: GitCall[];
  /** Whether the command names a git folder, and so may have deleted refs without running git. */
  private readonly namesGitFolder: boolean;

  /** `commands` has the words of each simple command in the command line. */
  constructor(commands: string[][]) {
    this.calls = commands.filter(([program = '']) => basename(program) === 'git').map(parseGitCall);
    this.namesGitFolder = commands.flat().some((word) => /(^|\/)\.git(\/|$)/.test(word));
  }

  /** `wroteFile` says whether the working file is among the command's changes. */
  stages(edit: IndexEdit, wroteFile: boolean): boolean {
    if (wroteFile && this.callsOf(STAGES_WHAT_IT_WRITES).length > 0) return true;
    return this.callsOf(STAGES_NAMED_FILES).some(
      (call) =>
        stagesEverything(call) ||
        call.operands.some((operand) => namesFile(operand, edit)) ||
        (wroteFile && (call.operands.length > 0 || call.subcommand === 'add') && hasUnknownOperands(call)),
    );
  }

  /** Whether the command would have made an entry equal to HEAD's. A commit's hooks may rewrite and stage a file. */
  resetsIndex(wroteFile: boolean): boolean {
    return this.callsOf(RESETS_THE_INDEX).length > 0 || (wroteFile && this.callsOf(/^commit$/).length > 0);
  }

  /** `fetched` is the text of FETCH_HEAD, which lists the tags that a fetch brought along. */
  editsRef({ name, isRemoval, isCheckedOut, newLogEntries }: RefEdit, fetched: string): boolean {
    if (isRemoval && this.namesGitFolder) return true;
    const shortName = name.replace(/^refs\/(heads|tags)\//, '');
    if (this.callsOf(TALKS_TO_REMOTES).length > 0) {
      if (name.startsWith('refs/remotes/') || fetched.includes(`\ttag '${shortName}' of `)) return true;
    }
    const worktree = name.startsWith('worktrees/') ? this.callsOf(/^worktree$/) : [];
    const bisect = name.startsWith('refs/bisect/') ? this.callsOf(/^bisect$/) : [];
    const renames = this.callsOf(/^branch$/).filter((call) => hasOption(call, /^(-[mM]|--move)$/));
    if (worktree.length + bisect.length > 0 || (isCheckedOut && renames.length > 0)) return true;

    const deletes = this.callsOf(name.startsWith('refs/tags/') ? /^tag$/ : /^branch$/).filter((call) =>
      hasOption(call, /^(-[a-z]*[dD]|--delete$)/),
    );
    if (isRemoval && deletes.some(hasUnknownOperands)) return true;
    const isNamed = this.callsOf(WRITES_NAMED_REFS).some(({ operands }) =>
      operands.some(
        (word) =>
          [name, shortName].includes(word) ||
          word.endsWith(`/${shortName}`) ||
          word.endsWith(`:${shortName}`),
      ),
    );
    if (newLogEntries.length === 0 || !isCheckedOut) return isNamed;
    return newLogEntries.every(({ message }) =>
      message.startsWith('branch: ') ? isNamed : this.logs(message),
    );
  }

  editsStash({ isRemoval, count }: StashEdit): boolean {
    const actions = this.callsOf(/^stash$/).map(({ operands }) => operands[0] ?? 'push');
    if (isRemoval && (this.namesGitFolder || actions.includes('clear'))) return true;
    const isMatch = (action: string): boolean =>
      isRemoval
        ? /^(pop|drop|branch)$/.test(action)
        : !/^(pop|drop|branch|clear|list|show|apply)$/.test(action);
    return actions.filter(isMatch).length >= count;
  }

  /** Whether the command would write this reflog message. Where a message names a target, the command must too. */
  private logs(message: string): boolean {
    const [, action = '', target] = /^(\w[\w-]*)(?:: moving (?:from \S+ )?to (\S+)$)?/.exec(message) ?? [];
    const writers =
      action === 'checkout' ? /^(checkout|switch|bisect|rebase)$/ : new RegExp(`^${action}$`, 'i');
    if (target === undefined) return this.callsOf(writers).length > 0;
    // A stash ends with a reset to HEAD, which a plain `git reset` does not name either.
    if (target === 'HEAD') return this.callsOf(/^(reset|stash|checkout|merge)$/).length > 0;
    return this.callsOf(writers).some(({ operands }) => operands.includes(target));
  }

  private callsOf(subcommands: RegExp): GitCall[] {
    return this.calls.filter(({ subcommand }) => subcommands.test(subcommand));
  }
}
