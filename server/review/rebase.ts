import type { Change, Entry } from '../workspace/files/change-set';
import { fileEntry, sameEntry, textOf } from '../workspace/files/entries';
import { mergeText } from '../workspace/files/text-edits';

export interface Rebased {
  change: Change;
  conflict: boolean;
}

/** The change as it applies to `disk`, which is no longer its `before`. A null `before` means no common past. */
export function rebaseChange({ path, before, after }: Change, disk: Entry | null): Rebased {
  if (sameEntry(disk, after)) return { change: { path, before: disk, after: disk }, conflict: false };
  const theirs = textOf(disk);
  const proposal = textOf(after);
  if (disk?.type !== 'file' || after?.type !== 'file' || theirs === null || proposal === null) {
    return { change: { path, before: disk, after }, conflict: true };
  }
  const { text, conflict } = mergeText(textOf(before) ?? '', theirs, proposal);
  const mode = before?.type === 'file' && before.mode !== after.mode ? after.mode : disk.mode;
  return { change: { path, before: disk, after: fileEntry(Buffer.from(text), mode) }, conflict };
}
