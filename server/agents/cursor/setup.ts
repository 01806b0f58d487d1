import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Problem } from '../../protocol/status';
import { readAgentFile } from '../common/agent-files';
import { type AgentSetup, posixShell, serversUnder } from '../common/setup/agent-setup';
import {
  blockingLine,
  hookEntries,
  reportLine,
  REVIEW_TIMEOUT_SECONDS,
  versioned,
} from '../common/setup/hook-entries';
import { AGENT, BLOCKING_EVENTS, cursorFolder } from './settings';
import { onWindows, unlessGarbled } from './windows';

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

/** The wrapper reaches Airlock through pipes in /tmp. The first of `parents` whose file has a setting decides it. */
function sandboxProblems(parents: string[]): Problem[] {
  const files = parents.map((parent) => join(cursorFolder(parent), 'sandbox.json'));
  const find = (key: string): { key: string; path: string; value: unknown } | undefined =>
    files
      .map((path) => ({ key, path, value: readAgentFile(path)[key] }))
      .find(({ value }) => value !== undefined);
  const [type, tmp] = [find('type'), find('disableTmpWrite')];
  const closing = type?.value === 'workspace_readonly' ? type : tmp?.value === true ? tmp : undefined;
  if (!closing || type?.value === 'insecure_none') return [];
  const message = 'Its own sandbox lets no command write to /tmp, so none can reach Airlock from there.';
  return [{ message, fix: `Remove "${closing.key}" from ${closing.path}. Airlock confines each command.` }];
}

export const setup: AgentSetup = {
  settingsPath: ({ home }) => join(cursorFolder(home), 'hooks.json'),
  isDetected: ({ home }) => existsSync(cursorFolder(home)),
  ...versioned(hookEntries(AGENT, 'preToolUse', wantedHooks)),
  obstacles: ({ home }, workspace) => sandboxProblems([workspace, home]),
  serverSettings: ({ home }, workspace) =>
    serversUnder('mcpServers', 'mcp.json', [cursorFolder(home), cursorFolder(workspace)]),
  openFolderVariable: '${workspaceFolder}',
  hookShell: posixShell,
  ...onWindows,
  denial: z.object({ permission: z.literal('deny') }),
};
