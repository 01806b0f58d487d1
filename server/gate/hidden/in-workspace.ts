import { tryLstat } from '../../sandbox/files';
import { type Scan, scanRoot } from '../../sandbox/scan';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import { Refusal } from '../../support/errors';
import { isWithin } from '../../support/paths';
import type { Call } from '../call';

/** What the workspace holds that is hidden. Null where a name in it could not be hidden from a sandbox. */
export function scanWorkspace(root: string, plan: SandboxPlan): Promise<Scan | null> {
  return scanRoot({ path: root, access: 'write' }, plan, false).catch((error: unknown) => {
    if (error instanceof Refusal) return null;
    throw error;
  });
}

/** Before a file or a folder is read: makes the rules of hidden files hold for their hard links. */
export async function noteHardLinks(call: Call, path: string): Promise<boolean> {
  const stats = isWithin(call.root, path) ? tryLstat(path) : undefined;
  if (!stats || (stats.isFile() && stats.nlink === 1)) return false;
  const links = (await scanWorkspace(call.root, call.judge().plan()))?.hardLinks ?? [];
  call.otherNames = new Map([...links].map(([link, hidden]) => [link, [hidden]]));
  return call.otherNames.size > 0;
}
