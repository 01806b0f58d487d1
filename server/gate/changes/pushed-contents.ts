// A command that edits, commits and pushes has its edits shown in the push's review, before they land. The person is
// not asked about the same edits again when they do.
import type { Verdict } from '../../judge/judge';
import type { Change, ChangeSet, Entry } from '../../workspace/files/change-set';
import { hashOf } from '../../workspace/files/entries';
import type { Call } from '../call';
import { BUILT_IN_PREFIX } from '../../policy/built-in';

/** Git holds no other part of a mode than whether a file is a program. */
const describe = (entry: Entry | null): string =>
  `${hashOf(entry)} ${entry?.type === 'file' && (entry.mode & 0o100) !== 0}`;

const contentsOf = ({ before, after }: Change): string => `${describe(before)} ${describe(after)}`;

/** For each call of a session: by path, the change that a person approved with a push. */
class PushedContents {
  readonly byCall = new Map<string, Map<string, string>>();
}

export function notePushedContents(command: Call, changes: ChangeSet): void {
  if (changes.length === 0) return;
  const { byCall } = command.session.attachments.of(PushedContents);
  const known = byCall.get(command.id) ?? new Map<string, string>();
  for (const change of changes) known.set(change.path, contentsOf(change));
  byCall.set(command.id, known);
}

/** Allows a change that was approved with a push of this call, unless no grant could have allowed it. */
export function unlessPushed(call: Call, change: Change, verdict: Verdict): Verdict {
  if (verdict.effect !== 'ask' || !verdict.grantable) return verdict;
  const approved = call.session.attachments.find(PushedContents)?.byCall.get(call.id)?.get(change.path);
  if (approved === undefined || approved !== contentsOf(change)) return verdict;
  // With no rule's name, it would pass for an edit that landed unseen, and be reviewed again when the turn ends.
  const rule = verdict.rule ?? `${BUILT_IN_PREFIX}pushed`;
  return { ...verdict, effect: 'allow', rule, reason: 'A person approved this change with its push.' };
}
