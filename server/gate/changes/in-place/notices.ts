import { findContainers } from '../../../review/grouping';
import { logError } from '../../../support/log';
import { count, oneLine } from '../../../support/text';
import type { ChangeSet } from '../../../workspace/files/change-set';
import type { Loss } from '../../../workspace/repository/losses/losses';
import type { Call } from '../../call';
import { nameList } from '../change-report';
import { isGitFile } from '../sort-changes';

const MAX_NAMED_LOSSES = 20;

/** Names changes as a person would: without the folders that only hold them, or git's files beside others. */
export function namesOf(call: Call, changes: ChangeSet): string {
  const containers = findContainers(changes);
  const paths = changes.filter((change) => !containers.has(change)).map(({ path }) => path);
  const shown = paths.filter((path) => !isGitFile(call, path));
  return nameList(call.root, shown.length > 0 ? shown : paths);
}

/** Tells the person of something that became of their files without their answer. */
export async function notify(
  call: Call,
  kind: 'unreviewed-writes' | 'put-back',
  message: string,
): Promise<void> {
  // What it tells of has happened, and must not be reported as failed because the trace is full.
  await call
    .record({ type: 'alert', kind, message, calls: [call.id] })
    .catch((error: unknown) => logError(error, call.id));
}

export function notifyPutBack(call: Call, changes: ChangeSet): Promise<void> {
  const names = namesOf(call, changes);
  const message = `${names} changed while an agent's command ran, and was put back. If that was you, restore it from the kept change sets: \`airlock review list --kept\`.`;
  return notify(call, 'put-back', message);
}

export function notifyUnreviewed(call: Call, changes: ChangeSet, canUndo: boolean): Promise<void> {
  const names = namesOf(call, changes);
  const undo = canUndo ? ` \`airlock undo ${call.id}\` takes it back.` : '';
  const message = `${names} changed while an agent's process ran, and may be yours. Nobody has reviewed it, and it stays.${undo}`;
  return notify(call, 'unreviewed-writes', message);
}

/** A ref is never put back unasked, so the person gets the ids by which they can have its commits again. */
export async function notifyLosses(call: Call, staying: ChangeSet, losses: Loss[] = []): Promise<void> {
  const paths = new Set(staying.map(({ path }) => path));
  const lost = losses.filter(({ path, id }) => id && paths.has(path));
  if (lost.length === 0) return;
  const named = lost
    .slice(0, MAX_NAMED_LOSSES)
    .map(({ kind, id, ref }) => `${kind} ${id.slice(0, 12)} (${oneLine(ref)})`);
  const more = lost.length > named.length ? ` and ${count(lost.length - named.length, 'other')}` : '';
  const message = `History was dropped while an agent's process ran: ${named.join(', ')}${more}. If that was not you, \`git branch NAME ID\` brings a commit back.`;
  await notify(call, 'unreviewed-writes', message);
}
