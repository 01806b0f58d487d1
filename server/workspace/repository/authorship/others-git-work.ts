// Below level `staged`, a person may stage, tag, branch or stash while an agent's command runs, and git's files do
// not say who did. So each edit of the repository is compared with the words of the command. An edit that they do
// not explain is taken for somebody else's, and the files that record it are never put back, by Deny or by undo.

import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { filterWithYields } from '../../../support/event-loop';
import { unlessMissing } from '../../../support/errors';
import type { ChangeSet } from '../../files/change-set';
import { withInspector } from '../reading/object-inspector';
import { isRemoved, type Loss } from '../losses/losses';
import { findTouchedRepositories, type TouchedRepository } from '../reading/touched-repositories';
import { CommandWords } from './command-words';
import { findGitEdits, type GitEdit, type IndexEdit } from './git-edits';

export interface CommandRun {
  /** Returns the words of each simple command. It is called only where git's files have changed. */
  commands: () => string[][];
  started: number;
  workspace: string;
  /** Git's temporary repositories go in this folder. */
  scratch: string;
}

/** Finds the index entries that equal HEAD's, as a switch, a reset or a merge leaves them. */
async function findEqualToHead(
  touched: TouchedRepository,
  edits: IndexEdit[],
  run: CommandRun,
): Promise<IndexEdit[]> {
  const asked = edits.filter(({ name }) => !name.includes('\n'));
  const revisions = asked.map(({ head = '0', name }) => `${head}:${name}`);
  // Where git cannot answer, nothing is known to be the command's.
  const ids = await withInspector(touched, run, (git) => git.resolve(revisions)).catch(() => undefined);
  return ids ? asked.filter(({ id }, index) => id === ids[index]) : [];
}

async function findUnexplainedEdits(touched: TouchedRepository, run: CommandRun): Promise<GitEdit[]> {
  const words = new CommandWords(run.commands());
  const fetchHead = join(touched.folder, 'FETCH_HEAD');
  const fetched = (touched.after.isChanged(fetchHead) && touched.after.text(fetchHead)) || '';
  const maybeReset: IndexEdit[] = [];

  const unexplained = await filterWithYields(await findGitEdits(touched), (edit) => {
    if (edit.kind === 'ref') return !words.editsRef(edit, fetched);
    if (edit.kind === 'stash') return !words.editsStash(edit);
    const wroteFile = touched.after.isChanged(edit.workingPath);
    // Even beside `git add -A`, whoever saved a file during the command may have staged it as well.
    const stats = wroteFile ? undefined : unlessMissing(() => lstatSync(edit.workingPath));
    const isSavedByOther = stats?.isFile() && Math.floor(stats.mtimeMs) > run.started;
    if (!isSavedByOther && words.stages(edit, wroteFile)) return false;
    if (words.resetsIndex(wroteFile)) maybeReset.push(edit);
    return true;
  });
  const reset = new Set<GitEdit>(await findEqualToHead(touched, maybeReset, run));
  return unexplained.filter((edit) => !reset.has(edit));
}

/** Holds the edits of repositories that happened while a command ran, and that are not known to be its own. */
export class OthersGitWork {
  private constructor(private readonly edits: GitEdit[]) {}

  static async find(changes: ChangeSet, run: CommandRun): Promise<OthersGitWork> {
    const edits: GitEdit[][] = [];
    for (const touched of await findTouchedRepositories(changes)) {
      // A repository that was made or removed as a whole goes back as a whole.
      if (touched.before.isGitFolder(touched.folder) && !isRemoved(touched))
        edits.push(await findUnexplainedEdits(touched, run));
    }
    return new OthersGitWork(edits.flat());
  }

  get isEmpty(): boolean {
    return this.edits.length === 0;
  }

  /**
   * Returns the files that must stay as they are when a person denies the changes. The `losses` are what the review
   * said would be destroyed. The person has refused those, whoever caused them, so they do not protect a file.
   */
  pathsToLeave(losses: Loss[]): Set<string> {
    const lossPaths = new Set(losses.map(({ path }) => path));
    const lostNames = new Set(
      losses.map(({ kind, ref, subject }) => (kind === 'staged file' ? subject : ref)),
    );
    const isInLossFile = ({ paths }: GitEdit): boolean => paths.some((path) => lossPaths.has(path));
    const isRefRemoval = ({ kind, isRemoval }: GitEdit): boolean => isRemoval && kind !== 'index';
    // A review names one ref for each lost commit, so the refs that were deleted along with it come back too.
    const restoresRefs = this.edits.some((edit) => isRefRemoval(edit) && isInLossFile(edit));
    const isRefused = (edit: GitEdit): boolean =>
      isRefRemoval(edit) ? restoresRefs : isInLossFile(edit) && lostNames.has(edit.name);
    return new Set(this.edits.filter((edit) => !isRefused(edit)).flatMap(({ paths }) => paths));
  }
}
