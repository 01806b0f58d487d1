import { existsSync } from 'node:fs';
import { agents } from '../agents';
import type { AgentDefinition } from '../agents/definition';
import type { PolicyStore } from '../config/policy-store';
import type { AgentStatus, Enforcement, WorkspaceStatus } from '../protocol/status';
import type { LevelDetector } from '../sandbox/level';
import { describeError } from '../support/errors';
import { type Folders, sandboxesFolder } from '../support/folders';
import type { Workspace } from '../workspace/workspace';
import { readSettings, whyUngovernable } from './agents';
import { describeDraftSetup } from './drafts-by-default';
import { commandPath, hookLauncher } from './launchers/launchers';
import { rewriteProblems } from './other-hooks';
import { wasSeen } from './seen-agents';
import { stagingProblem } from '../sandbox/linux/view/roots';
import { canonicalOrSame } from '../workspace/paths/canonical';

export function agentStatus(agent: AgentDefinition, folders: Folders, root: string): AgentStatus {
  const { name, title, program } = agent;
  const status: AgentStatus = {
    name,
    title,
    ...(program && { program }),
    detected: agent.isDetected(folders),
    state: 'not set up',
    problems: [],
  };
  const fix = `Run \`airlock init --agent ${name}\`, or "Airlock: Set Up This Folder" in the editor.`;
  try {
    const { settings } = readSettings(agent, folders);
    const why = whyUngovernable(agent);
    if (why) {
      if (status.detected || agent.hasHooks(settings))
        status.problems.push({ ...why, message: `It cannot be governed here. ${why.message}` });
      return status;
    }
    if (!agent.hasHooks(settings)) {
      if (status.detected) status.problems.push({ message: 'It is installed, but not connected.', fix });
      return status;
    }
    status.problems.push(...rewriteProblems(agent, folders, root));
    status.state = wasSeen(folders, name) && status.problems.length === 0 ? 'seen working' : 'set up';
    if (!agent.hasAllHooks(settings, hookLauncher(folders)) || !existsSync(hookLauncher(folders))) {
      status.problems.push({
        message: 'Its hooks are incomplete or out of date, or lead to another Airlock.',
        fix,
      });
    }
    status.problems.push(...agent.obstacles(folders, root, commandPath(folders)));
  } catch (error) {
    status.problems.push({
      message: `Its settings cannot be read: ${describeError(error)}`,
      fix: 'Correct that file.',
    });
  }
  return status;
}

/** A machine that reaches `staged` may still be unable to stage this workspace, as in many dev containers. */
function enforcementIn({ root, gitFolder }: Workspace, levels: LevelDetector): Enforcement {
  const enforcement = levels.detectAndRecord();
  if (enforcement.level !== 'staged' || enforcement.refusesCommands) return enforcement;
  const own = canonicalOrSame(sandboxesFolder(levels.state));
  const problem = stagingProblem({ workspace: root, gitFolder }, own);
  return problem ? { ...enforcement, problem, refusesCommands: true } : enforcement;
}

export function workspaceStatus(
  workspace: Workspace,
  folders: Folders,
  policies: PolicyStore,
  levels: LevelDetector,
): Omit<WorkspaceStatus, 'folder' | 'paused' | 'lunch'> {
  return {
    workspace: workspace.root,
    enforcement: enforcementIn(workspace, levels),
    policy: policies.get(workspace).status,
    agents: agents.map((agent) => agentStatus(agent, folders, workspace.root)),
    drafts: describeDraftSetup(workspace, folders),
  };
}
