// Finds out what an edit would do, before it is judged as a whole: which files it means, and what they hold now.
import type { Verdict } from '../../judge/judge';
import type { Change, ChangeSet, Entry } from '../../workspace/files/change-set';
import { bytesOf, fileEntry } from '../../workspace/files/entries';
import type { Call } from '../call';
import type { BusyFiles } from '../changes/busy-files';
import { accessOf } from '../changes/change-access';
import { goesToDraft } from '../drafts/roles';
import type { Judging } from '../judging';
import type { GitEdit } from './git-edits';

const MAX_EDITED_FILES = 1000;
const NEW_FILE_MODE = 0o666 & ~process.umask();

export interface EditTarget {
  path: string;
  action: 'write' | 'delete';
}

/** A file's bytes on both sides of an edit; null where it does not exist. `path` is as the edit named it. */
export interface Sides {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
}

/** A change of files by the agent's own tool. `Arguments` is the form of that tool's arguments. */
export interface Edit<Arguments> {
  files: EditTarget[];
  /** The bytes that the tool would leave in each file; null where they cannot be known. May throw a `Refusal`. */
  propose(befores: (Buffer | null)[]): (Buffer | null)[] | null;
  /** Arguments that make the tool write exactly this, which may be only some files; null where there are none. */
  exactArguments(files: Sides[], changedSinceRead: boolean): Arguments | null;
  /** Set where the tool, left to itself, would not write what `propose` says. Without exact arguments, Airlock writes. */
  needsExactArguments?: boolean;
  /** What to tell the agent where the edit needs a review, but its result cannot be known. */
  advice: string;
  /** A reason to ask even where the policy allows it. */
  askBecause?: string;
}

/** One file of an edit, as it was found. */
export interface EditedFile {
  target: EditTarget;
  /** The canonical path. */
  path: string;
  before: Entry | null;
  /** Whether the edit goes to the session's draft. */
  isDrafted: boolean;
}

/** An edit, with all that was found out about it. */
export interface ExaminedEdit<Arguments> {
  edit: Edit<Arguments>;
  files: EditedFile[];
  /** Null where the result cannot be known. */
  proposed: ChangeSet | null;
  /** What a person approved, which may be other content or fewer files. */
  chosen?: ChangeSet;
  git: GitEdit;
  busy: BusyFiles;
}

export function contentOf(entry: Entry | null): Buffer | null {
  return entry?.type === 'file' ? bytesOf(entry) : null;
}

function denied(verdict: Verdict, reason: string): Verdict {
  return { ...verdict, effect: 'deny', reason };
}

/** Judges each target by its path alone, so that nothing is read which may not be written. Gives any denial. */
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
    const before = call.files.read(path);
    const isDeletedLink = before?.type === 'link' && target.action === 'delete';
    if (before && before.type !== 'file' && !isDeletedLink) return denied(verdict, 'it is not a file');
    files.set(path, { target, path, before, isDrafted: goesToDraft(call, judge, path, verdict) });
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

/** The proposed changes or, where those are not known, one for each file that leaves it as it is. */
export function changesOf({ files, proposed }: Pick<ExaminedEdit<unknown>, 'files' | 'proposed'>): ChangeSet {
  return proposed ?? files.map(({ path, before }) => ({ path, before, after: before }));
}

/** What the policy says now of one file. `change` is undefined where its new content is not known. */
export function judgeFile({ judge, call }: Judging, { target, path }: EditedFile, change?: Change): Verdict {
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
}
