import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import * as vscode from 'vscode';
import type { TracedSession } from '../../server/protocol/trace';
import { Refusal } from '../../server/support/errors';
import { describeSession } from '../../server/trace-view/wording';
import { runAirlock } from '../daemon/program';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';

const OFFERED_SESSIONS = 100;

/** Writes a session's trace as the command line does: as a report to a name that ends in `.html`, else as JSON Lines. */
export async function writeExport(
  context: vscode.ExtensionContext,
  workspace: string,
  session: string,
  file: string,
): Promise<void> {
  await runAirlock(context, workspace, ['trace', 'export', '--session', session, '--output', file]);
}

async function pickSession(sessions: TracedSession[]): Promise<TracedSession | undefined> {
  if (sessions.length === 0) throw new Refusal('no agent has worked here yet');
  if (sessions.length === 1) return sessions[0];
  const items = sessions.map((traced) => ({ traced, label: plainLabel(describeSession(traced), 200) }));
  return (await vscode.window.showQuickPick(items, { title: 'Export which session?' }))?.traced;
}

export async function exportTrace(
  { context, daemon, workspaces }: Services,
  place: { folder?: string; session?: string } = {},
): Promise<void> {
  const folder = await workspaces.pickFolder(place.folder);
  if (!folder) return;
  const traced = place.session
    ? (await daemon.request('trace/overview', { folder, session: place.session })).session
    : await pickSession(
        (await daemon.request('trace/sessions', { folder, limit: OFFERED_SESSIONS })).filter(
          ({ act }) => !act,
        ),
      );
  if (!traced) return;
  const words = (traced.title ?? traced.agent).toLowerCase().match(/[\p{L}\p{N}]{1,30}/gu) ?? [];
  const file = await vscode.window.showSaveDialog({
    title: 'Export the trace',
    // Agents cannot read traces, so an export is not offered a place in the workspace.
    defaultUri: vscode.Uri.file(join(homedir(), `${['trace', ...words.slice(0, 6)].join('-')}.html`)),
    filters: { 'HTML report': ['html'], 'JSON Lines': ['jsonl'] },
  });
  if (!file) return;
  await writeExport(context, traced.workspace, traced.session, file.fsPath);
  const message = plainLabel(`Exported ${basename(file.fsPath)}. Read it before you share it.`);
  if (!(await vscode.window.showInformationMessage(message, 'Open'))) return;
  // A browser can open only a file on its own machine.
  if (/\.html?$/i.test(file.path) && !vscode.env.remoteName) await vscode.env.openExternal(file);
  else await vscode.window.showTextDocument(file);
}
