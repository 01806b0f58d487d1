import { unlessMissing } from '../support/errors';
import { hashOf, readEntry, sameEntry } from '../workspace/entries';
import { throughHeldFolder } from '../workspace/held-folder';
import { keepOwner } from '../workspace/materialise';
import { type ExpectedEdit, recordLanded } from './edit';

/**
 * Compares the file with what was approved, once the agent's tool is done, and returns what the agent
 * must be told. `succeeded` is the tool's own word; without it, a difference may be anybody's work.
 */
export async function confirmEdit(expected: ExpectedEdit, succeeded: boolean): Promise<string | undefined> {
  const { call, change, pinned, verdict, owner } = expected;
  const disk = unlessMissing(() => throughHeldFolder(change.path, readEntry)) ?? null;
  const exact = change.after !== null && hashOf(disk) === hashOf(change.after);
  if (!exact && !succeeded) {
    await call.record(call.outcome('failed', "the agent's tool did not make this change"));
    return undefined;
  }

  const landed = { ...change, after: disk };
  // Agents' tools write a new file and rename it, which makes it theirs.
  if (disk && owner) throughHeldFolder(change.path, (held) => keepOwner(held, owner));
  if (expected.owned) call.session.own([change.path]);
  if (!sameEntry(change.before, disk)) call.services.history.record([landed], call.origin);
  if (exact || !pinned) {
    await recordLanded(expected, landed);
    return undefined;
  }
  const message = `${verdict.target} does not hold the bytes that were approved`;
  await recordLanded({ ...expected, note: message }, landed);
  await call.record({ type: 'alert', kind: 'write-mismatch', message, calls: [call.id] });
  return `Airlock: ${message}. Read it again.`;
}
