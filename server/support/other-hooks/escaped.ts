// Whether a call of an agent has run in a form that Airlock did not admit. The daemon notes it, `doctor`
// reports it, and setting the agent up again forgets it.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Folders } from '../folders';
import { writeRecord } from '../records';

const FORMAT = 1;

const pathOf = ({ state }: Folders, agent: string): string => join(state, 'agents', `${agent}.escaped.json`);

export const hasEscaped = (folders: Folders, agent: string): boolean => existsSync(pathOf(folders, agent));

export function noteEscaped(folders: Folders, agent: string): void {
  writeRecord(pathOf(folders, agent), FORMAT, { escaped: new Date().toISOString() });
}

export function forgetEscaped(folders: Folders, agent: string): void {
  rmSync(pathOf(folders, agent), { force: true });
}
