import type { Change } from '../../workspace/change-set';
import { textOf } from '../../workspace/entries';
import type { AccessRequest, Verdict } from '../../judge/judge';

/** The access that a change amounts to. */
export function accessOf({ path, before, after }: Change): AccessRequest {
  // A side that is there but is no text gets one that no configuration parses as.
  const side = (entry: Change['before']): string | null => entry && (textOf(entry) ?? '\0');
  return {
    action: after ? 'write' : 'delete',
    target: path,
    cwd: '/',
    canonical: true,
    isFolder: (after ?? before)?.type === 'folder',
    contents: () => ({ before: side(before), after: side(after) }),
  };
}

export const UNSAVED = 'the file has unsaved changes in the editor';

/** Makes an allowed access ask, for a reason that no grant removes. */
export function atLeastAsk(verdict: Verdict, reason: string): Verdict {
  return verdict.effect === 'allow' ? { ...verdict, effect: 'ask', reason, grantable: false } : verdict;
}
