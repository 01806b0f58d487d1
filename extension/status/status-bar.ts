import * as vscode from 'vscode';
import { withQuotes } from '../../server/support/text';
import { UNTRUSTED_WINDOW } from '../daemon/daemon-connection';
import { markdown, showBriefStatus, registerCommands } from '../editor/commands';
import type { Services } from '../state/services';
import { commandLink, markdownText, markdownWithCode, plainLabel } from '../text/escape';
import { type StatusLine, type StatusSummary, summarizeStatus } from './status-summary';

const SWITCHES: StatusLine[] = [
  { text: 'Stop one session, or all', action: { title: 'Freeze', command: 'airlock.freeze' } },
  { text: 'Let reversible edits land', action: { title: 'Go to lunch', command: 'airlock.startLunch' } },
  { text: 'Step aside for a while', action: { title: 'Pause', command: 'airlock.pause' } },
];

function summarizeWindow({ daemon, workspaces, sessions }: Services): StatusSummary {
  const only = (label: string, needsAttention: boolean, line: StatusLine): StatusSummary => ({
    label,
    needsAttention,
    icon: needsAttention ? undefined : 'circle-large-outline',
    lines: [line],
  });
  if (!vscode.workspace.isTrusted) {
    const action = { title: 'Manage workspace trust', command: 'workbench.trust.manage' };
    return only('off', false, { text: 'Restricted Mode', detail: UNTRUSTED_WINDOW, action });
  }
  if (daemon.problem) {
    const action = { title: 'Show the log', command: 'airlock.showLog' };
    return only('not connected', true, {
      text: 'Reviews cannot reach this window',
      detail: daemon.problem,
      action,
    });
  }
  if (!daemon.connected || !workspaces.isLoaded)
    return only('starting', false, { text: 'Connecting to the daemon' });

  const active = workspaces.of(vscode.window.activeTextEditor?.document.uri);
  const summaries = workspaces.all.map((status) => {
    const frozen = sessions.all.filter((one) => one.workspace === status.workspace && one.frozen !== null);
    return { status, ...summarizeStatus(status, frozen.length) };
  });
  const shown =
    summaries.find(({ needsAttention }) => needsAttention) ??
    summaries.find(({ status }) => status.lunch) ??
    summaries.find(({ status }) => status === active) ??
    summaries[0];
  if (!shown) return only('not governed', false, { text: 'Open a project folder to use Airlock' });
  const lines = summaries.flatMap(({ status, lines }) => {
    const name = workspaces.nameOf(status.workspace);
    return lines.map((line) => ({ ...line, text: name ? `${name}: ${line.text}` : line.text }));
  });
  return { ...shown, lines: [...lines, ...SWITCHES] };
}

function lineMarkdown({ text, detail, action }: StatusLine): string {
  const link = action && commandLink(action.title, action.command, action.argument);
  return [`**${markdownText(text.trim())}**`, detail && markdownWithCode(detail), link]
    .filter(Boolean)
    .join('  \n');
}

async function showStatus(services: Services): Promise<void> {
  const items = summarizeWindow(services).lines.map(({ text, detail, action }) => ({
    label: plainLabel(text),
    description: action && `$(arrow-right) ${action.title}`,
    detail: detail && plainLabel(withQuotes(detail), 1000),
    action,
  }));
  const action = (await vscode.window.showQuickPick(items, { title: 'Airlock', matchOnDescription: true }))
    ?.action;
  if (action) await vscode.commands.executeCommand(action.command, action.argument);
}

export function startStatusBar(services: Services): vscode.Disposable[] {
  const { queue, workspaces, log } = services;
  const item = vscode.window.createStatusBarItem('airlock.status', vscode.StatusBarAlignment.Left, 1);
  item.name = 'Airlock';

  function render(): void {
    const {
      label,
      needsAttention,
      lines,
      icon = needsAttention ? 'warning' : 'shield',
    } = summarizeWindow(services);
    const waiting = queue.waiting.length;
    const text = `Airlock: ${label}${waiting > 0 ? ` · ${waiting} waiting` : ''}`;
    item.text = `$(${icon}) ${text}`;
    item.accessibilityInformation = { label: text, role: 'button' };
    item.backgroundColor =
      needsAttention || waiting > 0 ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
    item.command = waiting > 0 ? 'airlock.openNextReview' : 'airlock.showStatus';
    item.tooltip = markdown(
      lines.map(lineMarkdown).join('\n\n'),
      ...lines.flatMap(({ action }) => action?.command ?? []),
    );
  }

  render();
  item.show();
  return [
    item,
    queue.onDidChange(render),
    workspaces.onDidChange(render),
    services.sessions.onDidChange(render),
    vscode.window.onDidChangeActiveTextEditor(render),
    // A fix that raises the level is made outside the editor, so the status is read again when the person returns.
    vscode.window.onDidChangeWindowState(({ focused }) => focused && workspaces.refresh()),
    ...registerCommands({
      'airlock.showStatus': () => showStatus(services),
      'airlock.showLog': () => log.show(),
      'airlock.copyFix': async (fix: string) => {
        await vscode.env.clipboard.writeText(fix);
        showBriefStatus('Copied');
      },
    }),
  ];
}
