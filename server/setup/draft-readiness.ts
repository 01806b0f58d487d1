import type { AgentDefinition } from '../agents/definition';
import type { PolicyStore } from '../config/policy-store';
import type { LevelDetector } from '../sandbox/level';
import { Refusal } from '../support/errors';
import type { Folders } from '../support/folders';
import type { Workspace } from '../workspace/workspace';
import { agentStatus } from './status';

const OTHER_MODES =
  'Start the agent by itself instead, in one of two modes. With `defaults: { write: ask }` in the policy, you review each edit before it lands. With `write: allow`, edits land at once, and you review them when the turn ends. `airlock doctor` says what would give this machine `staged`.';

export function requireStaged(levels: LevelDetector): void {
  const { level } = levels.detectAndRecord();
  if (level !== 'staged')
    throw new Refusal(`a draft needs level staged, and this machine has ${level}. ${OTHER_MODES}`);
}

/** Refuses where an agent cannot work in a draft here. Otherwise it gives what the person should know first. */
export function requireDraftsWork(
  workspace: Workspace,
  agent: AgentDefinition | undefined,
  { folders, policies, levels }: { folders: Folders; policies: PolicyStore; levels: LevelDetector },
): string[] {
  requireStaged(levels);
  if (!policies.get(workspace).status.governed)
    throw new Refusal(`no policy governs ${workspace.root}. Run \`airlock init\` there first.`);
  if (!agent)
    return [
      'This program has no hooks that Airlock knows. Its files are held in the draft, but what it runs and reaches is not judged.',
    ];
  if (!agent.inDraft)
    throw new Refusal(`${agent.title} runs in an editor, and cannot be started in a draft.`);
  const { state, problems } = agentStatus(agent, folders, workspace.root);
  if (state === 'not set up')
    throw new Refusal(`${agent.title} is not connected. Run \`airlock init --agent ${agent.name}\` first.`);
  return problems.map(({ message, fix }) => `${agent.title}: ${message} ${fix}`);
}
