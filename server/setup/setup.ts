import { existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { agents } from '../agents';
import type { AgentDefinition } from '../agents/definition';
import type { PolicyStore } from '../config/policy-store';
import { starterPolicy, workspacePolicyPath } from '../config/starter';
import { digestOf, versionOf, Versions } from '../config/versions';
import type { PlannedEdit, SetupPlan } from '../protocol/status';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import { sha256 } from '../support/ids';
import { forgetEscaped } from '../support/escaped-agents';
import type { Workspace } from '../workspace/workspace';
import { agentNamed, readSettings, whyUngovernable } from './agents';
import { chooseDrafts } from './drafts-by-default';
import { noteHookedFiles } from './hooked-files';
import { hookLauncher, installLaunchers } from './launchers/launchers';
import type { Registries } from './registries';
import { downloadRules } from './registry-rules';
import { type Additions, planUserPolicy } from './user-policy';
import { requirePrivateState } from '../protocol/transport/named-pipe';

export const STARTER = 'Write a starter policy';
export const CONNECT = 'Connect';

export interface SetupChoices {
  /** The agents to connect. By default, those that are detected are connected. */
  agents?: string[];
  write: 'ask' | 'allow';
  /** Whether agents that are started from the editor work in drafts. Without it, that stays as it is. */
  drafts?: boolean;
  /** The registries to allow downloads from, in the user's own policy. */
  registries?: Registries;
  /** What is carried over from agents' settings into that policy. */
  carried?: Additions[];
}

/** An agent that cannot be governed is refused where it is named. Otherwise it is left out, and its status says why. */
export function chosenAgents(choices: SetupChoices, folders: Folders): AgentDefinition[] {
  if (!choices.agents) return agents.filter((one) => one.isDetected(folders) && !whyUngovernable(one));
  const named = [...new Set(choices.agents.map(agentNamed))];
  for (const agent of named) {
    const why = whyUngovernable(agent);
    if (why) throw new Refusal(`${agent.title} cannot be governed here. ${why.message} ${why.fix}`);
  }
  return named;
}

/** A trusted policy stays in force when `git clean` or the like deletes it, so that one comes back in place of a new one. */
function planPolicy(root: string, folders: Folders, choices: SetupChoices): PlannedEdit[] {
  const policy = workspacePolicyPath(root);
  const { trusted } = new Versions(folders.state, true).history(policy);
  if (!trusted)
    return [{ path: policy, purpose: STARTER, before: null, after: starterPolicy(choices.write) }];
  return Object.entries(trusted)
    .map(([name, after]) => ({
      path: resolve(root, name),
      purpose: 'Bring back the policy that you trusted last',
      before: null,
      after,
    }))
    .filter(({ path }) => !existsSync(path));
}

/** Plans the edits that set a workspace up. There are none where it is set up already. */
export function planSetup({ root }: Workspace, folders: Folders, choices: SetupChoices): SetupPlan {
  if (process.platform === 'win32') requirePrivateState(folders.state);
  const edits: PlannedEdit[] = [];
  const policy = workspacePolicyPath(root);
  if (!existsSync(policy)) edits.push(...planPolicy(root, folders, choices));
  for (const agent of chosenAgents(choices, folders)) {
    const { path, before, settings } = readSettings(agent, folders);
    agent.addHooks(settings, hookLauncher(folders));
    // Two agents may read one file.
    if (settings.text !== before && !edits.some((edit) => edit.path === path))
      edits.push({ path, purpose: `${CONNECT} ${agent.title}`, before, after: settings.text });
  }
  const { registries, carried = [] } = choices;
  const own = planUserPolicy(folders, registries ? [downloadRules(registries), ...carried] : carried);
  if (own) edits.push(own);
  return { edits, digest: sha256(JSON.stringify(edits)) };
}

export function applySetup(
  workspace: Workspace,
  folders: Folders,
  policies: PolicyStore,
  choices: SetupChoices,
  digest: string,
): void {
  const plan = planSetup(workspace, folders, choices);
  if (plan.digest !== digest)
    throw new Refusal('a file changed after these edits were shown; run the set-up again');
  installLaunchers(folders);
  noteHookedFiles(chosenAgents(choices, folders), folders);
  for (const { name } of chosenAgents(choices, folders)) forgetEscaped(folders, name);
  for (const { path, after, purpose } of plan.edits) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileAtomic.sync(path, after);
    // The text that was written is what gets trusted, since the file may hold something else by now.
    if (purpose === STARTER)
      policies.trust(workspace, digestOf(versionOf({ texts: new Map([[path, after]]) }, workspace.root)));
  }
  if (choices.drafts !== undefined) chooseDrafts(workspace, folders, choices.drafts);
}
