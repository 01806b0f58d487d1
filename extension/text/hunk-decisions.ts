// A person decides on a proposal hunk by hunk. Rejecting a hunk takes it out of the text that would land, so it
// is an edit like any other. Accepting one changes no text, and is only remembered, under a key.
import { createHash } from 'node:crypto';
import { applyHunks, type Hunk, hunksBetween } from './hunks';

export interface ReviewedHunk extends Hunk {
  key: string;
  state: 'undecided' | 'accepted' | 'rejected';
}

function keyOf({ oldStart, removed, added }: Hunk): string {
  return createHash('sha256')
    .update(JSON.stringify([oldStart, removed, added]))
    .digest('hex')
    .slice(0, 16);
}

const oldEnd = ({ oldStart, removed }: Hunk): number => oldStart + removed.length;

/**
 * Lists the hunks of the text that would land, together with the agent's hunks that are no longer in it. For a
 * rejected hunk, `newStart` is where its old lines are in `text`.
 */
export function reviewHunks(
  { before, proposed, text }: { before: string; proposed: string; text: string },
  acceptedKeys: Set<string>,
): ReviewedHunk[] {
  const landing = hunksBetween(before, text);
  const result: ReviewedHunk[] = landing.map((hunk) => {
    const key = keyOf(hunk);
    return { ...hunk, key, state: acceptedKeys.has(key) ? 'accepted' : 'undecided' };
  });
  let index = 0;
  let shift = 0;
  for (const hunk of text === proposed ? [] : hunksBetween(before, proposed)) {
    for (let earlier; (earlier = landing[index]) && oldEnd(earlier) < hunk.oldStart; index++)
      shift += earlier.added.length - earlier.removed.length;
    const isStillThere = (landing[index]?.oldStart ?? Infinity) <= oldEnd(hunk);
    if (!isStillThere)
      result.push({ ...hunk, newStart: hunk.oldStart + shift, key: keyOf(hunk), state: 'rejected' });
  }
  return result.sort((one, other) => one.oldStart - other.oldStart);
}

/** Makes the text that would land if the hunk with this key were rejected, or taken back in. */
export function textWith(before: string, hunks: ReviewedHunk[], key: string, isWanted: boolean): string {
  return applyHunks(
    before,
    hunks.filter((hunk) => (hunk.key === key ? isWanted : hunk.state !== 'rejected')),
  );
}
