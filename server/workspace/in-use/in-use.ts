// Files land by renaming. A program that has the old file open goes on writing to that, where nobody will look
// again: a database loses its next rows with no error. So before a file is replaced or deleted, Airlock asks the
// system who has it open for writing or locked, and leaves it alone while anybody has.

import { Refusal } from '../../support/errors';
import { oneLine } from '../../support/text';
import type { ChangeSet } from '../files/change-set';
import { displayPath } from '../files/entries';
import { databaseOf } from './databases';
import type { UsingProgram } from './using-program';
import { programsByLsof } from './ask-lsof';
import { programsByProc } from './read-proc';

/** Maps the path of each change that must wait to the programs that it waits for. */
export async function findUsingPrograms(changes: ChangeSet): Promise<Map<string, UsingProgram[]>> {
  const filesOf = ({ path, before }: ChangeSet[number]): string[] =>
    databaseOf(path) !== path ? [path, databaseOf(path)] : before?.type === 'file' ? [path] : [];
  const paths = [...new Set(changes.flatMap(filesOf))];
  // Windows itself refuses to replace a file that is in use.
  if (paths.length === 0 || process.platform === 'win32') return new Map();

  const byPath = new Map<string, UsingProgram[]>();
  for (const one of await (process.platform === 'linux' ? programsByProc : programsByLsof)(paths)) {
    if (one.pid !== process.pid) byPath.set(one.path, [...(byPath.get(one.path) ?? []), one]);
  }
  const waiting = new Map<string, UsingProgram[]>();
  for (const change of byPath.size > 0 ? changes : []) {
    const using = filesOf(change).flatMap((path) => byPath.get(path) ?? []);
    if (using.length > 0) waiting.set(change.path, using);
  }
  return waiting;
}

/** Words the programs for a person, as in "dev.db is in use by python3 (process 412)". */
export function describeUse(root: string, using: UsingProgram[]): string {
  const firstFew = (names: string[]): string[] => [...new Set(names)].slice(0, 3);
  const files = firstFew(using.map(({ path }) => displayPath(root, databaseOf(path))));
  const named = using.filter(({ program }) => program);
  const programs = firstFew(named.map(({ pid, program }) => `${oneLine(program)} (process ${pid})`));
  const verb = files.length > 1 ? 'are' : 'is';
  return `${files.join(', ')} ${verb} in use by ${programs.join(', ') || 'another program'}`;
}

/** Throws where one of these changes would replace a file under a program that uses it. */
export async function refuseIfInUse(root: string, changes: ChangeSet): Promise<void> {
  const using = [...(await findUsingPrograms(changes)).values()].flat();
  if (using.length === 0) return;
  throw new Refusal(
    `${describeUse(root, using)}, whose next writes would be lost. Close it there, then try again`,
  );
}
