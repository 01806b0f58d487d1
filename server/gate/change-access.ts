import type { Change, Entry } from '../workspace/change-set';
import { bytesOf } from '../workspace/entries';
import type { AccessRequest, Verdict } from './judge';

function textOf(entry: Entry | null): string | null {
  return entry?.type === 'file' ? bytesOf(entry).toString() : null;
}

/** The access that a change amounts to. */
export function accessOf({ path, before, after }: Change): AccessRequest {
  const isPlain = [before, after].every((entry) => !entry || entry.type === 'file');
  return {
    action: after ? 'write' : 'delete',
    target: path,
    cwd: '/',
    canonical: true,
    isFolder: (after ?? before)?.type === 'folder',
    contents: isPlain ? () => ({ before: textOf(before), after: textOf(after) }) : undefined,
  };
}

export const UNSAVED = 'the file has unsaved changes in the editor';

/** Makes an allowed access ask, for a reason that no grant removes. */
export function atLeastAsk(verdict: Verdict, reason: string): Verdict {
  return verdict.effect === 'allow' ? { ...verdict, effect: 'ask', reason, grantable: false } : verdict;
}
