import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeError } from '../../support/errors';
import { ifReachable, removeTree } from '../files';
import { describeProcess } from '../processes';

const OWNER_FILE = 'owner';

const identify = (pid: number): string | undefined => describeProcess(pid)?.identity;

/** Notes in a sandbox's folder which daemon uses it, so that another daemon leaves it alone. */
export function markOwner(folder: string): void {
  writeFileSync(join(folder, OWNER_FILE), identify(process.pid) ?? '');
}

/**
 * Removes the folders in `parent` that a daemon which was killed left behind; their processes ended with it.
 * Call it before opening any session. Returns what could not be removed.
 */
export async function clearStaleSandboxes(parent: string): Promise<string[]> {
  const problems: string[] = [];
  for (const name of ifReachable(() => readdirSync(parent)) ?? []) {
    const folder = join(parent, name);
    const owner = ifReachable(() => readFileSync(join(folder, OWNER_FILE), 'latin1'));
    if (owner && owner === identify(Number.parseInt(owner, 10))) continue;
    await removeTree(folder).catch((error: unknown) => problems.push(describeError(error)));
  }
  return problems;
}
