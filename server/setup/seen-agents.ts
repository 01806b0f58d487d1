import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Folders } from '../support/folders';
import { StoredRecord } from '../support/stored-record';

/** Only the file's existence is ever read. The time in it is for a person who looks. */
const seenRecord = new StoredRecord({
  version: 1,
  schema: z.object({ seen: z.string() }),
  onDamage: 'forget',
});

function pathOf({ state }: Folders, agent: string): string {
  return join(state, 'agents', `${agent}.json`);
}

/** Whether a hook message has come from this agent since it was set up. */
export function wasSeen(folders: Folders, agent: string): boolean {
  return existsSync(pathOf(folders, agent));
}

/** Returns whether this is the first time. */
export function noteSeen(folders: Folders, agent: string): boolean {
  if (wasSeen(folders, agent)) return false;
  seenRecord.write(pathOf(folders, agent), { seen: new Date().toISOString() });
  return true;
}

export function forgetSeen(folders: Folders, agent: string): void {
  rmSync(pathOf(folders, agent), { force: true });
}
