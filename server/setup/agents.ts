import { readFileSync } from 'node:fs';
import { Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import type { AgentSetup } from './agent';
import { claudeCode } from '../agents/claude-code/setup';
import { codex } from '../agents/codex/setup';
import { copilot } from '../agents/copilot/setup';
import { cursor } from '../agents/cursor/setup';
import { gemini } from '../agents/gemini/setup';
import { SettingsFile } from './settings-file';
import { vscode } from '../agents/vscode/setup';

export const agents: AgentSetup[] = [claudeCode, codex, gemini, copilot, vscode, cursor];

export function agentNamed(name: string): AgentSetup {
  const agent = agents.find((one) => one.name === name.trim().toLowerCase());
  if (!agent)
    throw new Refusal(
      `"${name}" is not an agent that Airlock can connect; those are: ${agents.map((one) => one.name).join(', ')}`,
    );
  return agent;
}

export function readSettings(
  agent: AgentSetup,
  folders: Folders,
): { path: string; before: string | null; settings: SettingsFile } {
  const path = agent.settingsPath(folders);
  const before = unlessMissing(() => readFileSync(path, 'utf8')) ?? null;
  return { path, before, settings: new SettingsFile(path, before) };
}
