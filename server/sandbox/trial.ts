// The level's probe must be quick, and knows no workspace. `doctor` has time to run a real command in a real sandbox,
// which also meets what only this workspace, or only the whole set-up, gets in the way of.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Level } from '../protocol/decision';
import type { SandboxPlan } from '../protocol/sandbox-plan';
import type { Problem } from '../protocol/status';
import { describeError } from '../support/errors';
import { type Folders, ownFolders, sandboxesFolder } from '../support/folders';
import { newId } from '../support/ids';
import { oneLine } from '../support/text';
import { canonicalOrSame } from '../workspace/paths/canonical';
import type { Workspace } from '../workspace/workspace';
import { removeTree } from './files';
import { HostKnowledge } from './host-knowledge';
import { markOwner } from './linux/stale-sandboxes';
import { openSandbox } from './open';
import { setupEnvironment } from './programs';
import type { Sandbox } from './sandbox';
import { makeSandboxesFolder } from './sandboxes-folder';

const GIGABYTE = 2 ** 30;

/** The command is Airlock's own and reads nothing, so nothing is searched for or hidden. */
function openPlan(folders: Folders): SandboxPlan {
  const filter = { key: 'trial', hides: () => false, mayHideBeneath: () => false };
  return {
    ...filter,
    restrictions: filter,
    guards: () => false,
    deniesWrite: () => false,
    forbidden: ownFolders(folders).map((folder) => canonicalOrSame(folder)),
    readable: [],
    writable: [],
    env: [],
    secretVariables: [],
    ports: [],
    sockets: [],
    limits: {
      time: 60_000,
      cpu: 60_000,
      memory: GIGABYTE,
      disk: GIGABYTE,
      output: GIGABYTE,
      processes: 4096,
    },
  };
}

/** Gives what went wrong, or null. */
async function runNothing(sandbox: Sandbox, cwd: string, plan: SandboxPlan): Promise<string | null> {
  const running = await sandbox.run({
    argv: ['bash', '-c', ':'],
    cwd,
    env: setupEnvironment(),
    setEnv: {},
    plan,
    terminal: null,
    live: false,
    renames: [],
  });
  running.stdin.end();
  running.stdout.resume();
  const [result, errors] = await Promise.all([running.result, text(running.stderr)]);
  await result.release();
  return result.status === 0 ? null : `It exited ${result.status}. ${errors}`;
}

/** Runs a command that does nothing at this level, and gives the problem if it fails. */
export async function tryCommand(
  level: Exclude<Level, 'checked'>,
  workspace: Workspace,
  folders: Folders,
): Promise<Problem | null> {
  const id = newId('trial');
  const folder = join(sandboxesFolder(folders.state), id);
  // Below `staged` a command would first copy its workspace, so it gets an empty one.
  const place =
    level === 'staged'
      ? { workspace: workspace.root, gitFolder: workspace.gitFolder }
      : { workspace: join(folder, 'empty'), gitFolder: null };
  const sandbox = openSandbox(
    level,
    { id, ...place, home: folders.home, folder: join(folder, 'sandbox') },
    new HostKnowledge(),
  );
  let failure: string | null;
  try {
    makeSandboxesFolder(folders.state);
    mkdirSync(join(folder, 'empty'), { recursive: true, mode: 0o700 });
    markOwner(folder);
    failure = await runNothing(sandbox, canonicalOrSame(place.workspace), openPlan(folders));
  } catch (error) {
    failure = describeError(error);
  }
  await sandbox.close();
  await removeTree(folder);
  if (failure === null) return null;
  return {
    message: `A trial command failed here. ${oneLine(failure.trim(), 600)}`,
    fix: `Mend that cause. Or set AIRLOCK_LEVEL=${level === 'staged' ? 'confined' : 'checked'} and run \`airlock daemon stop\`.`,
  };
}
