import type { Change, Entry } from '../files/change-set';
import { textOf } from '../files/entries';
import { mergeText } from '../files/text-edits';

/**
 * An agent's tool edits a file some time after Airlock read it, and a person may save in between. If the file now
 * has the `proposed` change and other changes too, only the proposed one is returned as the agent's.
 */
export function agentsPart(found: Change, proposed: Entry | null): Change {
  const [before, now, wanted] = [found.before, found.after, proposed].map(textOf);
  if (typeof before !== 'string' || typeof now !== 'string' || typeof wanted !== 'string') return found;
  if (now === wanted || wanted === before) return found;
  const { text, conflict } = mergeText(before, now, wanted);
  return !conflict && text === now ? { ...found, after: proposed } : found;
}
