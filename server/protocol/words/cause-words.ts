// The terminal and the editor say the same of a line's cause and of a rewind.
import { count, oneLine } from '../../support/text';
import { type Cause, MAY_BE_YOURS, type Rewound } from '../changes';

const MAX_NAMED = 10;

export const NO_TRACE = 'Its trace has expired, so its prompt and its approval are not known.';
export const MAY_BE_YOUR_LINE = 'You may have saved this line yourself while the command ran.';

export function describeApproval({ approval, approver, rule, why }: Cause): string {
  const byPolicy = rule ? `rule ${rule}` : "the policy's default";
  return {
    review: `Approved by ${approver}`,
    edited: `Approved by ${approver}, who edited the change`,
    accepted: `Accepted by ${approver} at the end of the turn, after ${byPolicy} had let it land`,
    call: `Not reviewed: ${approver} approved the call, and ${byPolicy} allowed what it wrote`,
    grant: `Not reviewed: allowed by ${approver ? `a grant of ${approver}` : 'a grant'} (${rule})`,
    standing: `Not reviewed: ${why ?? 'a grant allowed it'}`,
    policy: `Not reviewed: allowed by ${byPolicy}`,
    nobody: 'Not approved: it was found on disk, and stayed',
  }[approval];
}

export const promptInOneLine = (text: string, length: number): string =>
  oneLine(text.replace(/\s+/g, ' ').trim(), length) || '(no text)';

export function namesOfFiles(paths: string[]): string[] {
  const rest = paths.length > MAX_NAMED ? [`and ${paths.length - MAX_NAMED} more`] : [];
  return [...paths.slice(0, MAX_NAMED).map((path) => oneLine(path, 100)), ...rest];
}

/** All that a person should know of a rewind beside the files that it changes. */
export function rewindNotes({
  sessions,
  byProducts,
  merged,
  left,
  git,
  forgotten,
  mayBeYours,
}: Rewound): string[] {
  return [
    sessions.length > 1 && `These are the calls of ${sessions.length} sessions.`,
    merged.length > 0 && `Your own edits stay in ${namesOfFiles(merged).join(', ')}.`,
    left.length > 0 && `Left as you have changed them since: ${namesOfFiles(left).join(', ')}.`,
    git === 'rewound' && "Git's branches go back too.",
    git === 'left' && 'Commits and branches stay as they are, since somebody else has used git too.',
    byProducts > 0 && `Git's and dependencies' own folders have ${count(byProducts, 'more change')}.`,
    forgotten > 0 &&
      `The undo data of ${count(forgotten, 'earlier call')} has expired, so those changes stay.`,
    mayBeYours && MAY_BE_YOURS,
  ].filter((note) => typeof note === 'string');
}
