// Whether a call of an agent has run in a form that Airlock did not admit. The daemon notes it, `doctor`
// reports it, and setting the agent up again forgets it.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Folders } from './folders';
import { StoredRecord } from './stored-record';

/** Only the file's existence is ever read. The time in it is for a person who looks. */
const escapedRecord = new StoredRecord({
  version: 1,
  schema: z.object({ escaped: z.string() }),
  onDamage: 'forget',
});

const pathOf = ({ state }: Folders, agent: string): string => join(state, 'agents', `${agent}.escaped.json`);

export const hasEscaped = (folders: Folders, agent: string): boolean => existsSync(pathOf(folders, agent));

export function noteEscaped(folders: Folders, agent: string): void {
  escapedRecord.write(pathOf(folders, agent), { escaped: new Date().toISOString() });
}

export function forgetEscaped(folders: Folders, agent: string): void {
  rmSync(pathOf(folders, agent), { force: true });
}
