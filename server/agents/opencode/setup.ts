import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Problem } from '../../protocol/status';
import { type Folders, sandboxesFolder } from '../../support/folders';
import { readAgentFile } from '../common/agent-files';
import { plugInSetup } from '../common/plug-in/setup';
import { type AgentSetup, isOnPath } from '../common/setup/agent-setup';
import program from './plug-in.inline.mjs';
import { AGENT, ownFolders, SETTINGS_NAMES } from './settings';

const forAllCommands = z.object({
  permission: z.object({ bash: z.object({ '*': z.enum(['ask', 'deny']) }) }),
});

function settingsFiles({ home }: Folders, workspace: string): string[] {
  return [ownFolders(home).config, workspace, join(workspace, '.opencode')].flatMap((folder) =>
    SETTINGS_NAMES.map((name) => join(folder, name)),
  );
}

/** A list of commands that the user allows no longer helps, since OpenCode sees only Airlock's wrapper. */
function wrapperProblems(path: string, airlockCommand: string): Problem[] {
  const settings = readAgentFile(path);
  const effect = forAllCommands.safeParse(settings).data?.permission.bash['*'];
  if (!effect || JSON.stringify(settings).includes('run --ticket')) return [];
  const rule = JSON.stringify(`*${airlockCommand}* run --ticket *`);
  const problem = {
    message: `It will ${effect === 'ask' ? 'ask again about' : 'refuse'} every command, since it sees only Airlock's wrapper.`,
    fix: `Add ${rule}: "allow" last under "permission.bash" in ${path}. Airlock applies your other rules.`,
  };
  return [problem];
}

export const setup: AgentSetup = {
  settingsPath: ({ home }) => join(ownFolders(home).config, 'plugins', 'airlock.js'),
  isDetected: ({ home }) => existsSync(ownFolders(home).config) || isOnPath('opencode'),
  ...plugInSetup(AGENT, program, (state) => ({ temporary: join(sandboxesFolder(state), '*') })),
  obstacles: (folders, workspace, airlockCommand) => [
    ...(/^(1|true)$/i.test(process.env.OPENCODE_PURE ?? '')
      ? [{ message: 'Its plug-ins are switched off.', fix: 'Unset OPENCODE_PURE.' }]
      : []),
    ...settingsFiles(folders, workspace).flatMap((path) => wrapperProblems(path, airlockCommand)),
  ],
  serverSettings: (folders, workspace) =>
    settingsFiles(folders, workspace).map((path) => ({ path, tables: [['mcp']] })),
};
