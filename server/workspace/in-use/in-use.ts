/**
 * Files land by renaming. A program that has the old file open goes on writing to that, where nobody will look
 * again: a database loses its next rows with no error. So before a file is replaced or deleted, Airlock asks the
 * system who has it open for writing or locked, and leaves it alone while anybody has.
 */
import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import type { ChangeSet } from '../files/change-set';
import { displayPath } from '../files/entries';
import { databaseOf } from './databases';
import type { UsingProgram } from './holder';
import { holdersByLsof } from './lsof-holders';
import { holdersByProc } from './proc-holders';

/** Maps the path of each change that must wait to the programs that it waits for. */
export async function findHolders(changes: ChangeSet): Promise<Map<string, UsingProgram[]>> {
  const filesOf = ({ path, before }: ChangeSet[number]): string[] =>
    databaseOf(path) !== path ? [path, databaseOf(path)] : before?.type === 'file' ? [path] : [];
  const paths = [...new Set(changes.flatMap(filesOf))];
  // Windows itself refuses to replace a file that is in use.
  if (paths.length === 0 || process.platform === 'win32') return new Map();

  const byPath = new Map<string, UsingProgram[]>();
  for (const holder of await (process.platform === 'linux' ? holdersByProc : holdersByLsof)(paths)) {
    if (holder.pid !== process.pid) byPath.set(holder.path, [...(byPath.get(holder.path) ?? []), holder]);
  }
  const waiting = new Map<string, UsingProgram[]>();
  for (const change of byPath.size > 0 ? changes : []) {
    const holders = filesOf(change).flatMap((path) => byPath.get(path) ?? []);
    if (holders.length > 0) waiting.set(change.path, holders);
  }
  return waiting;
}

/** Words the holders for a person, as in "dev.db is in use by python3 (process 412)". */
export function describeHolders(root: string, holders: UsingProgram[]): string {
  const firstFew = (names: string[]): string[] => [...new Set(names)].slice(0, 3);
  const files = firstFew(holders.map(({ path }) => displayPath(root, databaseOf(path))));
  const named = holders.filter(({ program }) => program);
  const programs = firstFew(named.map(({ pid, program }) => `${oneLine(program)} (process ${pid})`));
  const verb = files.length > 1 ? 'are' : 'is';
  return `${files.join(', ')} ${verb} in use by ${programs.join(', ') || 'another program'}`;
}

/** Throws where one of these changes would replace a file under a program that uses it. */
export async function refuseIfInUse(root: string, changes: ChangeSet): Promise<void> {
  const holders = [...(await findHolders(changes)).values()].flat();
  if (holders.length === 0) return;
  throw new Refusal(
    `${describeHolders(root, holders)}, whose next writes would be lost. Close it there, then try again`,
  );
}
