import { lineageOf } from '../../sandbox/processes';
import type { ChangeSet } from '../../workspace/files/change-set';
import { describeUse, findUsingPrograms } from '../../workspace/in-use/in-use';

/** By path, a sentence for each change that would replace a file under a program that is using it. */
export type BusyFiles = Map<string, string>;

const isStartedByDaemon = (pid: number): boolean => lineageOf(pid).some((one) => one.pid === process.pid);

/** With `exceptAgents`, a process that an agent left running does not count. Otherwise it could keep a denied write on disk. */
export async function findBusyFiles(
  root: string,
  changes: ChangeSet,
  { exceptAgents = false } = {},
): Promise<BusyFiles> {
  const busy: BusyFiles = new Map();
  for (const [path, all] of await findUsingPrograms(changes)) {
    const using = exceptAgents ? all.filter(({ pid }) => !isStartedByDaemon(pid)) : all;
    if (using.length > 0) busy.set(path, describeUse(root, using));
  }
  return busy;
}

/** Gives sentences for the person who reviews the changes, and for the agent where they did not land. */
export function describeBusyFiles(busy: BusyFiles): string[] {
  return [...new Set(busy.values())]
    .slice(0, 3)
    .map((what) => `${what}, and is never replaced under it. It can change once that program has closed it.`);
}
