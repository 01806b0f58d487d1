import { existsSync } from 'node:fs';
import type { TraceEvent } from '../../protocol/trace';
import type { Session } from '../../sessions/session';
import type { Workspace } from '../../workspace/workspace';
import type { Services } from '../services';

/** Records a person's act in each session that it affects. With none open, it opens a short one for the record. */
export async function announce(
  { sessions, traces }: Services,
  workspace: Workspace,
  affected: Session[],
  event: TraceEvent,
): Promise<void> {
  await Promise.all(affected.map(({ id, workspace: { root } }) => traces.append(root, id, event)));
  if (affected.length > 0 || !existsSync(workspace.root)) return;
  const own = await sessions.start({ workspace, agent: 'airlock', task: event.type });
  try {
    await traces.append(workspace.root, own.id, event);
  } finally {
    await sessions.end(own, 'it only holds this record');
  }
}
