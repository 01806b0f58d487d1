import type { AgentDefinition } from '../agents/definition';
import type { Problem } from '../protocol/status';
import type { Folders } from '../support/folders';
import { hasEscaped } from '../support/escaped-agents';

/** Lists the risks from other hooks. They keep an agent from being called "seen working", though its hooks run. */
export function rewriteProblems(agent: AgentDefinition, folders: Folders, workspace: string): Problem[] {
  const own = agent.settingsPath(folders);
  const init = `\`airlock init --agent ${agent.name}\``;
  const sources = new Set(agent.laterHooks?.(folders, workspace).map(({ source }) => source));
  const problems = [...sources].map((source) => ({
    message: `A hook in ${source} can run after Airlock's. If it rewrites a command, that runs outside the sandbox.`,
    fix: agent.laterHookFix?.(folders) ?? `Move it into ${own}, before Airlock's entry for the same event.`,
  }));
  if (hasEscaped(folders, agent.name))
    problems.push({
      message:
        'One of its calls ran in a form that Airlock had not admitted. The trace has an alert about it.',
      fix: `Remove the hook that rewrote it, or have it run before Airlock's. Then run ${init}.`,
    });
  return problems;
}
