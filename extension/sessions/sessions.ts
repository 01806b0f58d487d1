import { homedir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { FreezeSummary } from '../../server/protocol/session-messages';
import { Refusal } from '../../server/support/errors';
import { count, oneLine } from '../../server/support/text';
import { confirm, showBriefStatus, registerCommands } from '../editor/commands';
import type { Services } from '../state/services';
import { plainLabel, joinedLabel } from '../text/escape';
import { clockTime, sessionName } from '../text/words';
import { writeExport } from '../trace/export';
import { freezeText } from './freeze-text';
import { startScopedAgent } from './scoped-agent';

/** A row of the Activity view passes its session to a command. The palette and the status bar pass nothing. */
type SessionRow = { session?: string } | undefined;
/** The titles of this many of a workspace's last active sessions are looked up. */
const LOOKED_UP = 100;
type Choice = vscode.QuickPickItem & { session: string };

/** Names each open session by its task or prompt and by what it has done, the last active one first. */
async function sessionChoices({
  daemon,
  sessions,
  workspaces,
}: Services): Promise<(Choice & { frozen: boolean })[]> {
  await sessions.load();
  const lists = workspaces.all.map(({ folder }) =>
    daemon.request('trace/sessions', { folder, limit: LOOKED_UP }),
  );
  // A freeze must not fail because a trace cannot be read.
  const traces = (await Promise.all(lists).catch(() => [])).flat();
  return sessions.all
    .map((open) => ({ open, traced: traces.find(({ session }) => session === open.session) }))
    .sort((a, b) => (b.traced?.updated ?? '').localeCompare(a.traced?.updated ?? ''))
    .map(({ open, traced }) => ({
      session: open.session,
      frozen: open.frozen !== null,
      label: plainLabel(sessionName(traced ?? open)),
      description: joinedLabel([
        open.frozen !== null && 'frozen',
        workspaces.nameOf(open.workspace),
        traced
          ? `${count(traced.counts.attempted, 'call')} since ${clockTime(traced.started)}`
          : open.session,
      ]),
    }));
}

async function exportTraces({ context }: Services, summaries: FreezeSummary[]): Promise<void> {
  const [folder] =
    (await vscode.window.showOpenDialog({
      title: 'Export the traces to',
      openLabel: 'Export Here',
      canSelectFiles: false,
      canSelectFolders: true,
      defaultUri: vscode.Uri.file(homedir()),
    })) ?? [];
  if (!folder) return;
  for (const { session, workspace } of summaries) {
    for (const name of [`${session}.html`, `${session}.jsonl`])
      await writeExport(context, workspace, session, join(folder.fsPath, name));
  }
  void vscode.window.showInformationMessage(
    plainLabel(`Exported ${count(summaries.length, 'trace')} to ${folder.fsPath}.`, 1000),
  );
}

/** Freezes without a confirmation, because a person who freezes is in a hurry. */
async function freeze(services: Services, which: { session: string } | { all: true }): Promise<void> {
  const summaries = await services.daemon.request('session/freeze', which);
  const [first] = summaries;
  if (!first) return showBriefStatus('No session is open');
  await services.documents.show('Frozen sessions.txt', first.session, freezeText(summaries));
  const failed = summaries.some(({ problems }) => problems.length > 0);
  const message = `Froze ${count(summaries.length, 'session')}${failed ? ', but not all could be cleaned up' : ''}.`;
  if (await vscode.window.showWarningMessage(message, 'Export the Traces…'))
    await exportTraces(services, summaries);
}

async function chooseAndFreeze(services: Services): Promise<void> {
  const all = { label: '$(stop-circle) All sessions', description: 'of every workspace', session: '' };
  // The first row is what Enter chooses, which must never be every session of every workspace.
  const none = { label: 'No session is running in this window', session: '' };
  const running = (await sessionChoices(services)).filter(({ frozen }) => !frozen);
  const choice = await vscode.window.showQuickPick<Choice>(
    [...(running.length > 0 ? running : [none]), all],
    {
      title: 'Freeze',
      placeHolder: 'Processes stop, connections close, grants end and reviews are denied',
    },
  );
  if (choice && choice !== none)
    await freeze(services, choice === all ? { all: true } : { session: choice.session });
}

async function end(services: Services, row: SessionRow): Promise<void> {
  const open = await sessionChoices(services);
  if (open.length === 0) throw new Refusal('no session is open');
  const choice = row?.session
    ? open.find(({ session }) => session === row.session)
    : await vscode.window.showQuickPick(open, { title: 'End which session?' });
  const detail =
    'Its processes stop, and its temporary files and grants go. Its agent is refused until your next prompt. Its trace and its changes stay.';
  if (!choice || !(await confirm(`End the session of ${choice.label}?`, detail, 'End Session'))) return;
  const problems = await services.daemon.request('session/end', { session: choice.session });
  if (problems.length > 0) throw new Refusal(`the teardown failed: ${oneLine(problems.join('; '), 900)}`);
  showBriefStatus('The session has ended');
}

export function startSessions(services: Services): vscode.Disposable[] {
  return registerCommands({
    'airlock.freeze': (row: SessionRow) =>
      row?.session ? freeze(services, { session: row.session }) : chooseAndFreeze(services),
    'airlock.freezeAll': () => freeze(services, { all: true }),
    'airlock.endSession': (row: SessionRow) => end(services, row),
    'airlock.startScopedAgent': () => startScopedAgent(services),
  });
}
