import { join } from 'node:path';
import {
  blockingLine,
  hookEntries,
  reportLine,
  REVIEW_TIMEOUT_SECONDS,
  versioned,
  WAITING_MESSAGE,
} from '../common/setup/hook-entries';
import { powerShellQuote, shellQuote } from '../../support/text';

const FAILED = 'Airlock denied this call, because its hook failed. Run `airlock doctor`.';

/** Copilot CLI shows this while a hook runs. VS Code would take it for the reply, and does not set the variable. */
function announcement(shell: 'powershell' | 'bash'): string {
  const progress = JSON.stringify({ type: 'progress', message: WAITING_MESSAGE, temporary: true });
  return shell === 'bash'
    ? `[ -z "$COPILOT_CLI" ] || echo ${shellQuote(progress)}; `
    : `if ($env:COPILOT_CLI) { ${powerShellQuote(progress)} }; `;
}

function wantedHooks(launcher: string): Record<string, object> {
  const shell = process.platform === 'win32' ? 'powershell' : 'bash';
  const entry = (line: string, timeoutSec: number): object => ({
    type: 'command',
    [shell]: line,
    timeoutSec,
  });
  const report = (event: string, seconds = 30): object =>
    entry(reportLine(launcher, 'copilot', event), seconds);
  // On status 2, Copilot takes the reason from the reply, and VS Code from the error stream.
  const reply = JSON.stringify({ permissionDecision: 'deny', permissionDecisionReason: FAILED });
  return {
    preToolUse: entry(blockingLine(launcher, 'copilot', 'preToolUse', reply), REVIEW_TIMEOUT_SECONDS),
    permissionRequest: report('permissionRequest'),
    postToolUse: report('postToolUse', REVIEW_TIMEOUT_SECONDS),
    postToolUseFailure: report('postToolUseFailure'),
    sessionStart: report('sessionStart'),
    userPromptSubmitted: report('userPromptSubmitted'),
    agentStop: entry(
      announcement(shell) + reportLine(launcher, 'copilot', 'agentStop'),
      REVIEW_TIMEOUT_SECONDS,
    ),
    sessionEnd: report('sessionEnd'),
  };
}

/** Copilot CLI and VS Code both load every file in this folder, so they share one. */
export const hookFileIn = (folder: string): string => join(folder, 'hooks', 'airlock.json');

export const sharedHooks = versioned(hookEntries('copilot', 'preToolUse', wantedHooks));
