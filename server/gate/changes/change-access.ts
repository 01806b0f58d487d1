import type { Change } from '../../workspace/files/change-set';
import { textOf } from '../../workspace/files/entries';
import type { AccessRequest } from '../../judge/judge';

/** The access that a change amounts to. */
export function accessOf({ path, before, after }: Change): AccessRequest {
  // A side that exists but is not text is given as a NUL, which parses as no configuration.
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
