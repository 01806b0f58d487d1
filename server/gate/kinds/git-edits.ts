import type { Change, ChangeSet } from '../../workspace/files/change-set';
import { isLock } from '../../workspace/repository/landing/locks';
import type { Loss } from '../../workspace/repository/losses/losses';
import { changesTo, findTouchedRepositories } from '../../workspace/repository/reading/touched-repositories';
import type { Call } from '../call';
import { askingForLosses, listLosses, lossesOf } from '../changes/git-history';
import type { Verdict } from '../../judge/judge';

const HISTORY = /^(worktrees\/[^/]+\/)?((objects|refs|logs|lfs|reftable)\/|(HEAD|index|packed-refs)$)/;

/** What it means that an agent's own tool is aimed at git's files. */
export interface GitEdit {
  /** An agent's tool knows nothing of git's locks, so Airlock writes these files itself. */
  needsLocks: boolean;
  judge: (verdict: Verdict) => Verdict;
  warnings: string[];
}

export async function examineGitEdit(
  call: Call,
  files: Pick<Change, 'path' | 'before'>[],
  proposed: ChangeSet | null,
): Promise<GitEdit> {
  const unknown = { type: 'link', target: '' } as const;
  const all = await findTouchedRepositories(
    proposed ?? files.map(({ path, before }) => ({ path, before, after: unknown })),
  );
  const needsLocks = all.some((touched) => changesTo(touched, HISTORY).length > 0);
  const locks = all
    .flatMap((touched) => changesTo(touched, /./))
    .filter(([name, { before }]) => before && isLock(name))
    .map(([name, { path }]): Loss => ({ kind: 'lock', id: '', subject: name, ref: '', path }));
  const losses = needsLocks && proposed ? [...locks, ...(await lossesOf(call, proposed))] : locks;
  return { needsLocks, judge: askingForLosses(losses), warnings: listLosses(losses) };
}
