import { dirname } from 'node:path';
import type { Problem } from '../protocol/status';
import type { Folders } from '../support/folders';
import { SHELL_TOOL } from '../agents/gemini/settings';
import { hasEscaped } from '../support/other-hooks/escaped';
import { isOtherHookFor, type ListedHook } from '../support/other-hooks/listing';
import {
  afterAirlocks,
  copilotHooks,
  geminiHooks,
  mayFollowAirlocks,
  sharedCopilotHooks,
} from '../support/other-hooks/places';
import type { AgentSetup } from './agent';

/** The hooks that could replace Airlock's wrapper. With the other agents, Airlock has the last word. */
function laterHooks(agent: string, folder: string, workspace: string): ListedHook[] {
  if (agent === 'gemini')
    return afterAirlocks(geminiHooks(folder, workspace)).filter((hook) => isOtherHookFor(hook, SHELL_TOOL));
  if (agent === 'copilot')
    return mayFollowAirlocks(copilotHooks(dirname(folder), workspace)).filter((hook) =>
      isOtherHookFor(hook, 'bash', 'Bash'),
    );
  // It ignores a hook's matcher.
  if (agent === 'vscode') return mayFollowAirlocks(sharedCopilotHooks(dirname(folder), workspace));
  return [];
}

/** What keeps an agent from being called "seen working", though its hooks run. */
export function rewriteProblems(agent: AgentSetup, folders: Folders, workspace: string): Problem[] {
  const own = agent.settingsPath(folders);
  const init = `\`airlock init --agent ${agent.name}\``;
  const sources = new Set(laterHooks(agent.name, dirname(own), workspace).map(({ source }) => source));
  const problems = [...sources].map((source) => ({
    message: `A hook in ${source} can run after Airlock's. If it rewrites a command, that runs outside the sandbox.`,
    fix:
      agent.name === 'gemini'
        ? `Move it to ${own} and run ${init}, which puts Airlock's after it.`
        : `Move it into ${own}, before Airlock's entry for the same event.`,
  }));
  if (hasEscaped(folders, agent.name))
    problems.push({
      message:
        'One of its calls ran in a form that Airlock had not admitted. The trace has an alert about it.',
      fix: `Remove the hook that rewrote it, or have it run before Airlock's. Then run ${init}.`,
    });
  return problems;
}
