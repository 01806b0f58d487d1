import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type AgentSetup, posixShell, serversUnder } from '../common/setup/agent-setup';
import {
  blockingLine,
  hookEntries,
  reportLine,
  REVIEW_TIMEOUT_SECONDS,
  versioned,
} from '../common/setup/hook-entries';
import { AGENT, cursorFolder } from './settings';
import { onWindows, unlessGarbled } from './windows';

const BLOCKING_EVENTS = ['preToolUse', 'beforeShellExecution', 'beforeMCPExecution', 'beforeReadFile'];
const REPORTING_EVENTS = [
  'postToolUse',
  'postToolUseFailure',
  'sessionStart',
  'beforeSubmitPrompt',
  'sessionEnd',
];

function wantedHooks(launcher: string): Record<string, object> {
  const guard = (event: string): object => ({
    command: unlessGarbled(blockingLine(launcher, AGENT, event)),
    timeout: REVIEW_TIMEOUT_SECONDS,
    failClosed: true,
  });
  const report = (event: string): object => ({ command: reportLine(launcher, AGENT, event), timeout: 30 });
  return {
    ...Object.fromEntries(BLOCKING_EVENTS.map((event) => [event, guard(event)])),
    ...Object.fromEntries(REPORTING_EVENTS.map((event) => [event, report(event)])),
    // Each follow-up is a person's answer, so there need be no limit to them.
    stop: { ...report('stop'), timeout: REVIEW_TIMEOUT_SECONDS, loop_limit: null },
  };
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
  ...onWindows,
  denial: z.object({ permission: z.literal('deny') }),
};
