import { readFileSync } from 'node:fs';
import { agents } from '../agents';
import { SettingsFile } from '../agents/common/setup/settings-file';
import type { AgentDefinition } from '../agents/definition';
import { Refusal, unlessMissing } from '../support/errors';
import type { Folders } from '../support/folders';
import type { Problem } from '../protocol/status';
import { findPowerShell } from '../support/windows-programs';

export function agentNamed(name: string): AgentDefinition {
  const agent = agents.find((one) => one.name === name.trim().toLowerCase());
  if (!agent)
    throw new Refusal(
      `"${name}" is not an agent that Airlock can connect; those are: ${agents.map((one) => one.name).join(', ')}`,
    );
  return agent;
}

export function readSettings(
  agent: AgentDefinition,
  folders: Folders,
): { path: string; before: string | null; settings: SettingsFile } {
  const path = agent.settingsPath(folders);
  const before = unlessMissing(() => readFileSync(path, 'utf8')) ?? null;
  return { path, before, settings: new SettingsFile(path, before) };
}

/** Why no hook could govern this agent on this machine. Gives undefined where one can. */
export function whyUngovernable(agent: AgentDefinition): Problem | undefined {
  if (process.platform !== 'win32' || findPowerShell()) return agent.whyUngovernable?.();
  return {
    message: 'On Windows, hooks run through PowerShell, which is not installed.',
    fix: 'Install PowerShell 7.',
  };
}
