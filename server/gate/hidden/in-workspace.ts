import { tryLstat } from '../../sandbox/files';
import { type Scan, scanRoot } from '../../sandbox/scan';
import type { SandboxPlan } from '../../protocol/sandbox-plan';
import { Refusal } from '../../support/errors';
import { isWithin } from '../../support/paths';
import type { Call } from '../call';

/** What the workspace holds that is hidden. Null where a name in it could not be hidden from a sandbox. */
export function scanWorkspace({ root, session }: Call, plan: SandboxPlan): Promise<Scan | null> {
  return scanRoot({ path: root, access: 'write' }, plan, false, session.sandboxes.knowledge.scans).catch(
    (error: unknown) => {
      if (error instanceof Refusal) return null;
      throw error;
    },
  );
}

/** Gives a call that is about to read a file or a folder the hard links to hidden files, whose rules hold for them too. */
export async function withHardLinks(call: Call, path: string): Promise<Call> {
  const stats = isWithin(call.root, path) ? tryLstat(path) : undefined;
  if (!stats || (stats.isFile() && stats.nlink === 1)) return call;
  const links = (await scanWorkspace(call, call.judge().plan()))?.hardLinks ?? [];
  return call.knowing({ otherNames: new Map([...links].map(([link, hidden]) => [link, [hidden]])) });
}
