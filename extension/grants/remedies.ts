// When an agent's command misses something that the sandbox withheld, the status bar says so. One click shows the
// grant or the lines of policy that would open it, and adds them. Nothing pops up unasked.
import { relative } from 'node:path';
import * as vscode from 'vscode';
import type { AllowedKind, Remedy, RemedyStep } from '../../server/protocol/words/remedies';
import { Refusal } from '../../server/support/errors';
import { oneLine } from '../../server/support/text';
import { runAirlock } from '../daemon/program';
import { registerCommands, setContext } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';

type ListedRemedy = Remedy & { folder: string };

const CONSEQUENCES: Record<AllowedKind, string> = {
  file: 'Agents can then read this file, and send its content to their model.',
  variable: 'Agents can then read its value, and send it to their model.',
  socket: 'What its service does for a command is neither confined nor reviewed, in any of your workspaces.',
  host: 'Commands can then reach this host, although its address is private.',
};

function subjectOf(step: RemedyStep, folder: string): string {
  if (step.kind === 'grant') return step.pattern;
  return step.kind === 'file' ? relative(folder, step.value) : step.value;
}

/** Runs the command that the agent was told of, and gives the diff that it prints. */
function allowInPolicy({ context }: Services, folder: string, words: string[]): Promise<string> {
  return runAirlock(context, folder, ['policy', 'allow', ...words]);
}

async function describe(services: Services, { step, folder, agent }: ListedRemedy): Promise<string> {
  if (step.kind === 'grant')
    return `This grants "${step.action} ${oneLine(step.pattern)}" to this session of ${oneLine(agent)}, until it ends.`;
  const diff = await allowInPolicy(services, folder, ['--dry-run', step.kind, '--', step.value]);
  const [, file] = /^\+\+\+ b\/(.*)/m.exec(diff) ?? [];
  if (!file) return 'The policy allows that already.';
  const added = (diff.match(/^\+(?!\+\+ ).*/gm) ?? []).map((line) => line.slice(1));
  return `${CONSEQUENCES[step.kind]}\n\nThis writes into ${file}:\n${added.join('\n')}`;
}

async function take(services: Services, { step, folder, session }: ListedRemedy): Promise<void> {
  if (step.kind === 'grant') {
    const { action, pattern } = step;
    await services.daemon.request('grant/make', { session, action, pattern, reason: 'a command missed it' });
  } else await allowInPolicy(services, folder, [step.kind, '--', step.value]);
}

async function choose(listed: ListedRemedy[]): Promise<ListedRemedy | undefined> {
  if (listed.length === 0) throw new Refusal("no agent's command has missed anything");
  if (listed.length === 1) return listed[0];
  const items = listed.toReversed().map((remedy) => ({
    label: plainLabel(subjectOf(remedy.step, remedy.folder)),
    description: plainLabel(remedy.agent),
    remedy,
  }));
  return (await vscode.window.showQuickPick(items, { title: 'What commands have missed' }))?.remedy;
}

async function offer(services: Services, listed: ListedRemedy[]): Promise<void> {
  const remedy = await choose(listed);
  if (!remedy) return;
  const { id, session, step, folder } = remedy;
  const question = `Open ${oneLine(subjectOf(step, folder))} to ${step.kind === 'grant' ? 'this agent' : 'agents'}?`;
  const detail = await describe(services, remedy);
  const answer = await vscode.window.showWarningMessage(
    question,
    { modal: true, detail },
    'Open It',
    'Leave It Closed',
  );
  if (answer === 'Open It') await take(services, remedy);
  if (answer) await services.daemon.request('remedy/close', { session, id });
}

export function startRemedies(services: Services): vscode.Disposable[] {
  const { daemon, workspaces } = services;
  const item = vscode.window.createStatusBarItem('airlock.missed', vscode.StatusBarAlignment.Left);
  item.name = 'Airlock: What Commands Missed';
  item.command = 'airlock.openMissed';
  item.tooltip = 'The sandbox withheld this from a command. See what would open it.';
  let listed: ListedRemedy[] = [];
  const load = coalesced(async () => {
    const lists = workspaces.all.map(async ({ workspace: folder }) =>
      (await daemon.request('remedy/list', { folder })).map((remedy) => ({ ...remedy, folder })),
    );
    listed = (await Promise.all(lists)).flat();
    setContext('airlock.hasMissed', listed.length > 0);
    const newest = listed.at(-1);
    if (!newest) return item.hide();
    const more = listed.length > 1 ? ` and ${listed.length - 1} more` : '';
    item.text = `$(eye-closed) A command missed ${plainLabel(subjectOf(newest.step, newest.folder), 40)}${more}`;
    item.show();
  }, daemon.logFailure);
  return [
    item,
    workspaces.onDidChange(load),
    // The end of a session, which takes its remedies along, is a trace event that names no call.
    daemon.on('trace/changed', ({ calls }) => calls.length === 0 && load()),
    ...registerCommands({ 'airlock.openMissed': () => offer(services, listed) }),
  ];
}
