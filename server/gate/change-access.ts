import type { Change, Entry } from '../workspace/change-set';
import { bytesOf } from '../workspace/entries';
import type { AccessRequest } from './judge';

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
