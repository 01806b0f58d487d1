import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { filterWithYields, mapWithYields, yieldToEventLoop } from '../../support/event-loop';
import type { Change, ChangeSet } from '../files/change-set';
import { Conflict } from '../paths/open-folder';
import { checkOnDisk, entryOnDisk, pointsAtPath } from '../files/on-disk';

/**
 * A step replaces one name in an existing folder. If that is or becomes a folder, the step includes the changes
 * beneath.
 */
export interface Step extends Change {
  beneath: ChangeSet;
}

export function changesMode({ before, after }: Change): boolean {
  return before?.type === 'folder' && after?.type === 'folder';
}

/** Leaves out changes that the disk already reflects, and deletions of folders that somebody has since added to. */
async function stillToDo(changes: ChangeSet, since: number): Promise<ChangeSet> {
  const fresh = new Set<string>();
  const conflicts: string[] = [];
  const due = await filterWithYields(changes, async ({ path, before, after }) => {
    // Beneath a folder that is new, there is nothing to compare with.
    const matches = fresh.has(dirname(path)) ? !before : await checkOnDisk(path, before, since);
    if (matches && after?.type === 'folder' && before?.type !== 'folder') fresh.add(path);
    if (!matches && (pointsAtPath(path, after) || !(await checkOnDisk(path, after)))) conflicts.push(path);
    return matches;
  });

  const going = new Set(due.filter(({ after }) => !after).map(({ path }) => path));
  const staying = new Set<Change>();
  for (const change of due.toReversed()) {
    const { path, before, after } = change;
    if (before?.type !== 'folder' || after?.type === 'folder') continue;
    await yieldToEventLoop();
    if (readdirSync(path).every((name) => going.has(join(path, name)))) continue;
    if (after) conflicts.push(path);
    going.delete(path);
    staying.add(change);
  }
  if (conflicts.length > 0) throw new Conflict(conflicts);
  return due.filter((change) => !staying.has(change));
}

/** Checks a change set against the disk, and groups it so that each step is one rename. */
export async function planSteps(changes: ChangeSet, since = 0): Promise<Step[]> {
  const steps: Step[] = [];
  const covering = new Map<string, Step>();
  function add(change: Change): void {
    const folder = dirname(change.path);
    if (!covering.has(folder) && !entryOnDisk(folder)) {
      add({ path: folder, before: null, after: { type: 'folder', mode: 0o777 & ~process.umask() } });
    }
    const step = covering.get(folder) ?? { ...change, beneath: [] };
    if (covering.has(folder)) step.beneath.push(change);
    else steps.push(step);
    if (!changesMode(step) && (change.before?.type === 'folder' || change.after?.type === 'folder')) {
      covering.set(change.path, step);
    }
  }
  await mapWithYields(await stillToDo(changes, since), add);
  return steps;
}
