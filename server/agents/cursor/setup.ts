import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type AgentSetup, serversUnder } from '../../setup/agent';
import { guardLine, HOLD_SECONDS, hookEntries, reportLine, versioned } from '../../setup/hook-entries';

const NAME = 'cursor';
const GUARDS = ['preToolUse', 'beforeShellExecution', 'beforeMCPExecution', 'beforeReadFile'];
const REPORTS = ['postToolUse', 'postToolUseFailure', 'sessionStart', 'beforeSubmitPrompt', 'sessionEnd'];

function wantedHooks(launcher: string): Record<string, object> {
  const guard = (event: string): object => ({
    command: guardLine(launcher, NAME, event),
    timeout: HOLD_SECONDS,
    failClosed: true,
  });
  const report = (event: string): object => ({ command: reportLine(launcher, NAME, event), timeout: 30 });
  return Object.fromEntries(
    [...GUARDS, ...REPORTS].map((event) => [event, GUARDS.includes(event) ? guard(event) : report(event)]),
  );
}

const cursorFolder = (parent: string): string => join(parent, '.cursor');

export const cursor: AgentSetup = {
  name: NAME,
  title: 'Cursor (untested)',
  settingsPath: ({ home }) => join(cursorFolder(home), 'hooks.json'),
  isDetected: ({ home }) => existsSync(cursorFolder(home)),
  ...versioned(hookEntries(NAME, 'preToolUse', wantedHooks)),
  obstacles: () => [],
  serverSettings: ({ home }, workspace) =>
    serversUnder('mcpServers', 'mcp.json', [cursorFolder(home), cursorFolder(workspace)]),
};
