import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import { errorCode } from '../../support/errors';
import { admitFolderRead, type FolderPermit } from './access';
import type { Call } from '../call';
import type { Ruling } from '../ruling';

/** A search is refused where more than this must be left out of it. */
const MAX_HIDDEN = 1000;

async function entriesOf(folder: string): Promise<Dirent[]> {
  try {
    return await readdir(folder, { withFileTypes: true });
  } catch (error) {
    // The agent's tool, run by the same user, finds nothing there either.
    if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(errorCode(error) ?? '')) return [];
    throw error;
  }
}

/** The files and folders beneath `root` that the agent may not read. Links are judged, but not followed. */
async function findHidden(plan: SandboxPlan, root: string): Promise<string[]> {
  const hidden: string[] = [];
  const folders = [root];
  for (const folder of folders) {
    if (hidden.length > MAX_HIDDEN) break;
    for (const entry of await entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (plan.hides(path, entry.isDirectory())) hidden.push(path);
      else if (entry.isDirectory() && plan.mayHideBeneath(path)) folders.push(path);
    }
  }
  return hidden;
}

/** Lists what an admitted call may not read beneath any folder. Gives null where that is too much to list. */
export async function hiddenBeneath(
  { judge }: Pick<FolderPermit, 'judge'>,
  folder: string,
): Promise<string[] | null> {
  const hidden = await findHidden(judge.plan(), folder);
  return hidden.length > MAX_HIDDEN ? null : hidden;
}

/** Admits a read of everything beneath a folder, but for the `hidden` paths, which the tool must be made to leave out. */
export async function admitSearch(
  call: Call,
  target: string,
): Promise<Ruling<{ call: Call; root: string; hidden: string[] }>> {
  const ruling = await admitFolderRead(call, target);
  if (!ruling.allowed) return ruling;
  const { root, news } = ruling;
  const hidden = await hiddenBeneath(ruling, root);
  if (!hidden) {
    return call.deny(
      `more than ${MAX_HIDDEN} files beneath this folder are hidden from agents. Search a narrower one.`,
    );
  }
  const note = hidden.length > 0 ? 'Airlock left files that the policy hides out of this search.' : undefined;
  return { allowed: true, call: ruling.call, root, hidden, note, news };
}
