import { strictest } from '../../policy/decide';
import { unlessMissing } from '../../support/errors';
import type { Change, Entry } from '../../workspace/change-set';
import { bytesOf, fileEntry, readEntry } from '../../workspace/entries';
import { throughHeldFolder } from '../../workspace/paths/held-folder';
import type { Call } from '../call';
import { accessOf, atLeastAsk, UNSAVED } from '../changes/change-access';
import type { Verdict } from '../../judge/judge';

const MAX_EDITED_FILES = 1000;
const NEW_FILE_MODE = 0o666 & ~process.umask();

export interface EditTarget {
  path: string;
  action: 'write' | 'delete';
}

/** One file of an edit, as it was found. */
export interface EditedFile {
  target: EditTarget;
  /** Canonical. */
  path: string;
  before: Entry | null;
}

export function contentOf(entry: Entry | null): Buffer | null {
  return entry?.type === 'file' ? bytesOf(entry) : null;
}

function denied(verdict: Verdict, reason: string): Verdict {
  return { ...verdict, effect: 'deny', reason };
}

/** Judges each target by its path alone, so that nothing is read which may not be written. */
export function findFiles(call: Call, targets: EditTarget[]): EditedFile[] | Verdict {
  const judge = call.judge();
  const files = new Map<string, EditedFile>();
  for (const target of targets) {
    const verdict = judge.access({ action: target.action, target: target.path, cwd: call.request.cwd });
    const path = verdict.resolved;
    if (verdict.effect === 'deny' || path === null) return verdict;
    if (targets.length > MAX_EDITED_FILES)
      return denied(verdict, `one edit may touch at most ${MAX_EDITED_FILES} files`);
    if (files.has(path)) return denied(verdict, 'the edit names this file twice, in two ways');
    const before = unlessMissing(() => throughHeldFolder(path, readEntry)) ?? null;
    const isDeletedLink = before?.type === 'link' && target.action === 'delete';
    if (before && before.type !== 'file' && !isDeletedLink) return denied(verdict, 'it is not a file');
    files.set(path, { target, path, before });
  }
  return [...files.values()];
}

export function changeOf({ path, before }: EditedFile, bytes: Buffer | null): Change {
  return {
    path,
    before,
    after: bytes && fileEntry(bytes, before?.type === 'file' ? before.mode : NEW_FILE_MODE),
  };
}

/** What the policy says now of each file; `changes` holds those whose content is known. */
export function judgeFiles(call: Call, files: EditedFile[], changes: Change[]): Verdict[] {
  const judge = call.judge();
  const byPath = new Map(changes.map((change) => [change.path, change]));
  return files.map(({ target, path }) => {
    const change = byPath.get(path);
    // A reviewer can turn a deletion into a write, which is then judged as one.
    if (change?.after && target.action === 'delete') return judge.access(accessOf(change));
    const contents = change && accessOf(change).contents;
    const verdict = judge.access({
      action: target.action,
      target: target.path,
      cwd: call.request.cwd,
      contents,
    });
    return verdict.resolved === path ? verdict : denied(verdict, 'the path now leads elsewhere');
  });
}

/** The verdict of the whole edit, which asks where an editor holds unsaved text for any of its files. */
export function verdictOfEdit(
  call: Call,
  files: EditedFile[],
  verdicts: Verdict[],
  askBecause?: string,
): Verdict {
  const unsaved = files.some(({ path }) => call.services.reviews.reviewers.isUnsaved(path));
  const reason = unsaved ? UNSAVED : askBecause;
  return reason ? atLeastAsk(strictest(verdicts), reason) : strictest(verdicts);
}
