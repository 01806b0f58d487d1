import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type AgentSetup, posixShell, serversUnder } from '../common/setup/agent-setup';
import { guardLine, HOLD_SECONDS, hookEntries, reportLine, versioned } from '../common/setup/hook-entries';
import { AGENT, cursorFolder } from './settings';

const GUARDS = ['preToolUse', 'beforeShellExecution', 'beforeMCPExecution', 'beforeReadFile'];
const REPORTS = ['postToolUse', 'postToolUseFailure', 'sessionStart', 'beforeSubmitPrompt', 'sessionEnd'];

function wantedHooks(launcher: string): Record<string, object> {
  const guard = (event: string): object => ({
    command: guardLine(launcher, AGENT, event),
    timeout: HOLD_SECONDS,
    failClosed: true,
  });
  const report = (event: string): object => ({ command: reportLine(launcher, AGENT, event), timeout: 30 });
  return Object.fromEntries(
    [...GUARDS, ...REPORTS].map((event) => [event, GUARDS.includes(event) ? guard(event) : report(event)]),
  );
}

export const setup: AgentSetup = {
  settingsPath: ({ home }) => join(cursorFolder(home), 'hooks.json'),
  isDetected: ({ home }) => existsSync(cursorFolder(home)),
  ...versioned(hookEntries(AGENT, 'preToolUse', wantedHooks)),
  obstacles: () => [],
  serverSettings: ({ home }, workspace) =>
    serversUnder('mcpServers', 'mcp.json', [cursorFolder(home), cursorFolder(workspace)]),
  openFolderVariable: '${workspaceFolder}',
  hookShell: posixShell,
  denial: z.object({ permission: z.literal('deny') }),
};
