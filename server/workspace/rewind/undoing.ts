// Reverses a rewind, or the undo of one. The undo of a rewind `undoes` it, which puts the landings that it had taken
// back in effect again. Reversing that undo is a new rewind of the same landings.
import { mapWithYields } from '../../support/event-loop';
import type { Change } from '../files/change-set';
import { displayPath, fileEntry, readEntry, textOf } from '../files/entries';
import { entryOnDisk, isOnDisk, pointsAtPath } from '../files/on-disk';
import { mergeText } from '../files/text-edits';
import type { Announcement } from '../history/announce';
import { type Landed, type Landings, undoneIn } from '../history/landings';
import { type Reversal, reversalOf } from '../history/reversal';
import { intactCopy } from '../history/sealed-contents';
import { announcementsFor } from './rewind';

const UNDONE = '-undone';

/** Whether this landing is a rewind, or the undo of one. */
export const isOfRewind = ({ call }: Landed): boolean => call.startsWith('rewind-');

/** Lists the rewinds that nobody has undone, oldest first. */
export function rewindsInEffect(all: Landed[]): Landed[] {
  const undone = undoneIn(all);
  return all.filter(
    (landed) => isOfRewind(landed) && !landed.call.endsWith(UNDONE) && !undone.has(landed.id),
  );
}

/** A rewind can span many files and much time, so an edit since then is merged where it touches other lines. */
function withLaterEdits(change: Change): Change {
  const { path, before, after } = change;
  const found = entryOnDisk(path);
  if (found?.type !== 'file' || pointsAtPath(path, before) || pointsAtPath(path, after)) return change;
  const [rewound, wanted] = [intactCopy(before), intactCopy(after)];
  if (!rewound || !wanted || isOnDisk(path, before) || textOf(found) === null) return change;
  const disk = readEntry(path);
  const [base, theirs, proposal] = [textOf(rewound), textOf(disk), textOf(wanted)];
  if (base === null || theirs === null || proposal === null) return change;
  const { text, conflict } = mergeText(base, theirs, proposal);
  const mode = found.mode === rewound.mode ? wanted.mode : found.mode;
  return conflict ? change : { path, before: disk, after: fileEntry(Buffer.from(text), mode) };
}

export interface RewindReversal extends Reversal {
  /** The name under which the reversal lands, and the landings that it undoes. */
  call: string;
  undoes: string[];
  /** Whether the agents' changes come back. */
  restores: boolean;
  announcements: Announcement[];
  paths: string[];
}

export async function reverseRewind(landings: Landings, landed: Landed): Promise<RewindReversal> {
  const all = landings.of(landed.workspace);
  const restores = !landed.call.endsWith(UNDONE);
  const rewind = restores ? landed : all.find(({ id }) => landed.undoes?.includes(id));
  const taken = new Set(rewind?.undoes);
  const call = restores ? landed.call + UNDONE : landed.call.slice(0, -UNDONE.length);
  const reversal = await reversalOf(landings, [landed], (changes) => mapWithYields(changes, withLaterEdits));
  const calls = all.filter(({ id }) => taken.has(id));
  return {
    ...reversal,
    call,
    undoes: restores ? [landed.id] : [...taken],
    restores,
    announcements: announcementsFor(all, calls, call, restores || undefined),
    paths: reversal.changes.map(({ path }) => displayPath(landed.workspace, path)).sort(),
  };
}
