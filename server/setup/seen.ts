import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Folders } from '../support/folders';
import { writeRecord } from '../support/records';

const FORMAT = 1;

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
  writeRecord(pathOf(folders, agent), FORMAT, { seen: new Date().toISOString() });
  return true;
}

export function forgetSeen(folders: Folders, agent: string): void {
  rmSync(pathOf(folders, agent), { force: true });
}
