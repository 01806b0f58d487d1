import * as vscode from 'vscode';
import { UNTRUSTED_WINDOW } from '../daemon/daemon-link';
import { markdown, mention, registerCommands } from '../editor/commands';
import type { Services } from '../editor/services';
import { commandLink, markdownText, plain } from '../text/escape';
import { trustPolicy } from './policy-trust';
import { type Remark, type Standing, standingOf } from './standing';

const SWITCHES: Remark[] = [
  { text: 'Stop one session, or all', action: { title: 'Freeze', command: 'airlock.freeze' } },
  { text: 'Let reversible edits land', action: { title: 'Go to lunch', command: 'airlock.startLunch' } },
  { text: 'Step aside for a while', action: { title: 'Pause', command: 'airlock.pause' } },
];

function windowStanding({ daemon, workspaces, sessions }: Services): Standing {
  const only = (label: string, alarming: boolean, remark: Remark): Standing => ({
    label,
    alarming,
    remarks: [remark],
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
  if (!daemon.connected) return only('starting', false, { text: 'Connecting to the daemon' });

  const active = workspaces.of(vscode.window.activeTextEditor?.document.uri);
  const standings = workspaces.all.map((status) => {
    const frozen = sessions.all.filter((one) => one.workspace === status.workspace && one.frozen !== null);
    return { status, ...standingOf(status, frozen.length) };
  });
  const shown =
    standings.find(({ alarming }) => alarming) ??
    standings.find(({ icon }) => icon) ??
    standings.find(({ status }) => status === active) ??
    standings[0];
  if (!shown) return only('not governed', false, { text: 'Open a project folder to use Airlock' });
  const remarks = standings.flatMap(({ status, remarks }) => {
    const name = workspaces.nameOf(status.workspace);
    return remarks.map((remark) => ({ ...remark, text: name ? `${name}: ${remark.text}` : remark.text }));
  });
  return { ...shown, remarks: [...remarks, ...SWITCHES] };
}

function remarkMarkdown({ text, detail, action }: Remark): string {
  const link = action && commandLink(action.title, action.command, action.argument);
  return [`**${markdownText(text.trim())}**`, detail && markdownText(detail), link]
    .filter(Boolean)
    .join('  \n');
}

async function showStatus(services: Services): Promise<void> {
  const items = windowStanding(services).remarks.map(({ text, detail, action }) => ({
    label: plain(text),
    description: action && `$(arrow-right) ${action.title}`,
    detail: detail && plain(detail, 1000),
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
    const { label, alarming, remarks, icon = alarming ? 'warning' : 'shield' } = windowStanding(services);
    const waiting = queue.waiting.length;
    const text = `Airlock: ${label}${waiting > 0 ? ` · ${waiting} waiting` : ''}`;
    item.text = `$(${icon}) ${text}`;
    item.accessibilityInformation = { label: text, role: 'button' };
    item.backgroundColor =
      alarming || waiting > 0 ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
    item.command = waiting > 0 ? 'airlock.openNextReview' : 'airlock.showStatus';
    item.tooltip = markdown(
      remarks.map(remarkMarkdown).join('\n\n'),
      ...remarks.flatMap(({ action }) => action?.command ?? []),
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
    // A fix that raises the level is made outside the editor.
    vscode.window.onDidChangeWindowState(({ focused }) => focused && workspaces.refresh()),
    ...registerCommands({
      'airlock.showStatus': () => showStatus(services),
      'airlock.showLog': () => log.show(),
      'airlock.trustPolicy': (folder?: string) => trustPolicy(services, folder),
      'airlock.copyFix': async (fix: string) => {
        await vscode.env.clipboard.writeText(fix);
        mention('Copied');
      },
    }),
  ];
}
