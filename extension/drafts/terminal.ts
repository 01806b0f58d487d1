import * as vscode from 'vscode';
import type { AgentStatus, WorkspaceStatus } from '../../server/protocol/status';
import { Refusal } from '../../server/support/errors';
import { shellQuote } from '../../server/support/text';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';

/** Opens a terminal, and types a line. The person's own shell runs it, so an agent has the PATH and the keys that they set there. */
export function runInTerminal(
  options: vscode.TerminalOptions & { name: string },
  line: string,
): vscode.Terminal {
  const terminal = vscode.window.createTerminal({
    iconPath: new vscode.ThemeIcon('shield'),
    ...options,
    name: plainLabel(options.name, 60),
  });
  terminal.sendText(line);
  terminal.show();
  return terminal;
}

export function airlockLine({ drafts }: WorkspaceStatus, ...words: string[]): string {
  return [drafts.command, ...words].map(shellQuote).join(' ');
}

export const canDraft = ({ enforcement }: WorkspaceStatus): boolean => enforcement.level === 'staged';

/** Asks which agent to start. Only its hooks can hold an agent to anything, so agents without hooks are not offered. */
export async function pickAgent(
  { agents, policy }: WorkspaceStatus,
  title: string,
): Promise<Required<Pick<AgentStatus, 'name' | 'program'>> | undefined> {
  const choices = agents.flatMap(({ name, title: label, program, state, problems }) => {
    const detail = plainLabel(problems.map(({ message }) => message).join(' '), 1000);
    return program && state !== 'not set up' ? [{ name, program, label, description: state, detail }] : [];
  });
  if (!policy.governed || choices.length === 0)
    throw new Refusal('no terminal agent is set up here: run "Airlock: Set Up This Folder" first');
  return vscode.window.showQuickPick(choices, { title, ignoreFocusOut: true, placeHolder: 'Which agent?' });
}

export async function startAgent({ daemon, workspaces }: Services, given?: unknown): Promise<void> {
  const folder = await workspaces.pickFolder(given);
  if (!folder) return;
  const status = await daemon.request('workspace/status', { folder });
  const title = canDraft(status)
    ? 'Start an agent in a draft'
    : 'Start an agent (with no draft, which needs the full sandbox)';
  const agent = await pickAgent(status, title);
  if (!agent) return;
  const line = canDraft(status) ? airlockLine(status, 'start', agent.program) : agent.program;
  runInTerminal({ name: agent.name, cwd: status.workspace }, line);
}
