import { claudeCode } from './claude-code';
import { codex } from './codex';
import { copilot } from './copilot';
import { cursor } from './cursor';
import type { AgentDefinition } from './definition';
import { gemini } from './gemini';
import { opencode } from './opencode';
import { pi } from './pi';
import { vscode } from './vscode';

/** Every agent that Airlock can connect, in the order in which people are shown them. */
export const agents: readonly AgentDefinition[] = [
  claudeCode,
  codex,
  gemini,
  copilot,
  opencode,
  pi,
  vscode,
  cursor,
];

/** Several agents set this variable for their commands, beside any of their own. */
const COMMON_AGENT_VARIABLE = 'AI_AGENT';

/** The terminal of a command that an agent runs is not the person's, so nothing is asked or shown there for them. */
export function isRunByAgent(env: NodeJS.ProcessEnv): boolean {
  return [COMMON_AGENT_VARIABLE, ...agents.flatMap((agent) => agent.commandVariables)].some(
    (name) => name in env,
  );
}
