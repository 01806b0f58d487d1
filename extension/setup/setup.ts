import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { AgentStatus, SetupPlan, WorkspaceStatus } from '../../server/protocol/status';
import { count, withQuotes } from '../../server/support/text';
import { canDraft } from '../drafts/terminal';
import { type Commands, confirm } from '../editor/commands';
import { showFailure } from '../editor/failures';
import type { Services } from '../state/services';
import { closeTabs, showComparisons } from '../editor/tabs';
import { plainLabel } from '../text/escape';
import { checkAgentHooks } from './hook-check';
import { trySample, trySampleDraft } from './samples';

const PICKER_OPTIONS = { title: 'Set up Airlock', ignoreFocusOut: true };

interface Mode extends vscode.QuickPickItem {
  write: 'ask' | 'allow';
  drafts: boolean;
}

const DRAFTS: Mode = {
  write: 'ask',
  drafts: true,
  label: 'Work in a draft, with one review at the end',
  detail: 'The agent finishes its task first. This covers agents that you start from this editor.',
};
const OF_NEW_POLICY: Mode[] = [
  {
    write: 'ask',
    drafts: false,
    label: 'Review each edit before it lands',
    detail: 'The agent waits for your answer.',
  },
  {
    write: 'allow',
    drafts: false,
    label: 'Let ordinary edits land',
    detail: 'Review them when the turn ends, and revert what you do not want. Risky edits still wait.',
  },
];
const OF_KEPT_POLICY: Mode[] = [
  {
    write: 'ask',
    drafts: false,
    label: 'Take each edit as the policy says',
    detail: 'With no draft, it lands or waits for you at once.',
  },
];

/** With only one way for edits to land, there is nothing to ask. */
async function askMode(status: WorkspaceStatus): Promise<Mode | undefined> {
  const { governed } = status.policy;
  const modes = [...(canDraft(status) ? [DRAFTS] : []), ...(governed ? OF_KEPT_POLICY : OF_NEW_POLICY)];
  if (modes.length === 1) return modes[0];
  const items = modes.map((mode) =>
    governed && mode.drafts === status.drafts.byDefault ? { ...mode, description: 'as now' } : mode,
  );
  return vscode.window.showQuickPick(items, { ...PICKER_OPTIONS, placeHolder: 'When an agent edits files…' });
}

/** Asks which agents to connect. If the machine has one agent and it is not set up yet, there is nothing to ask. */
async function askAgents(agents: AgentStatus[]): Promise<string[] | undefined> {
  const [first, second] = agents.filter(({ detected }) => detected);
  if (first?.state === 'not set up' && !second) return [first.name];
  const items = agents.map(({ name, title, detected, state }) => ({
    name,
    label: title,
    description: detected || state !== 'not set up' ? state : 'not found on this machine',
    picked: detected,
  }));
  const placeHolder = first
    ? 'Connect which agents?'
    : 'No agent was found on this machine. Connect any of these?';
  const chosen = await vscode.window.showQuickPick(items, {
    ...PICKER_OPTIONS,
    canPickMany: true,
    placeHolder,
  });
  return chosen?.map(({ name }) => name);
}

/** Some agents need a step of the person's own, such as trusting the new hooks. */
async function showAgentProblems(agents: AgentStatus[]): Promise<void> {
  const obstacles = agents.flatMap(({ title, problems }) =>
    problems.map(({ message }) => `${title}: ${message}`),
  );
  if (obstacles.length === 0) return;
  if (
    await vscode.window.showWarningMessage(
      plainLabel(withQuotes(obstacles.join(' ')), 1000),
      'Show the Fixes',
    )
  )
    await vscode.commands.executeCommand('airlock.showStatus');
}

/** Shows the planned edits and asks whether to write them. It asks with a list, since a dialog would block scrolling. */
async function showPlan({ documents }: Services, { digest, edits }: SetupPlan): Promise<boolean> {
  const comparisons = edits.map(({ path, before, after }) => {
    const planned = documents.put(path, `${digest}:after`, after);
    return { label: planned, before: documents.put(path, `${digest}:before`, before ?? ''), after: planned };
  });
  await showComparisons('Airlock set-up', comparisons);
  const apply = {
    label: `$(check) Write ${count(edits.length, 'file')}`,
    detail: plainLabel(edits.map(({ purpose }) => purpose).join(' · '), 1000),
  };
  const choice = await vscode.window.showQuickPick([apply, { label: '$(close) Cancel' }], {
    ...PICKER_OPTIONS,
    placeHolder: 'The open tab shows each edit',
  });
  await closeTabs((uris) => uris.some((uri) => documents.keyOf(uri)?.startsWith(digest)));
  return choice === apply;
}

async function setUp(services: Services, folder: string): Promise<void> {
  const { daemon, workspaces } = services;
  const status = await daemon.request('workspace/status', { folder });
  const mode = await askMode(status);
  const agents = mode && (await askAgents(status.agents));
  if (!mode || !agents) return;
  const { write, drafts } = mode;
  const plan = await daemon.request('setup/plan', { folder, write, agents });
  if (plan.edits.length > 0 && !(await showPlan(services, plan))) return;
  await daemon.request('setup/apply', { folder, write, drafts, agents, digest: plan.digest });
  workspaces.refresh();
  const tried = (await checkAgentHooks(services.context, folder)).filter(({ name }) => agents.includes(name));
  const failed = tried.find(({ state }) => state === 'not set up');
  if (failed) {
    const causes = failed.problems.slice(0, 1).map(({ message, fix }) => `${message} ${fix}`);
    void showFailure(`${failed.title} is not set up. ${causes.join('')}`);
    return;
  }
  const [next, offer, sample] = drafts
    ? [
        'Start your agent in a new terminal, and it works in a draft.',
        'Try a Sample Draft',
        'airlock.trySampleDraft',
      ]
    : ['Restart any agent that is running.', 'Try a Sample Review', 'airlock.trySample'];
  void vscode.window
    .showInformationMessage(`Airlock is set up. ${next}`, offer)
    .then((choice) => choice && vscode.commands.executeCommand(sample, folder));
  showAgentProblems(tried).catch(daemon.logFailure);
}

async function removeHooks({ daemon, workspaces }: Services): Promise<void> {
  const detail = 'Agents will work unchecked, in every workspace. Policies and traces stay.';
  if (!(await confirm("Remove Airlock's hooks from your agents?", detail, 'Remove'))) return;
  const files = await daemon.request('setup/remove', {});
  workspaces.refresh();
  void vscode.window.showInformationMessage(
    files.length > 0
      ? plainLabel(`Removed the hooks from ${files.join(', ')}.`, 1000)
      : 'No hooks were installed.',
  );
}

/** The editor loads walkthroughs on first use and shows its own meanwhile, so the first opening may need a second. */
async function openWalkthrough({ context }: Services, isFirstTime: boolean): Promise<void> {
  const open = (): Thenable<unknown> =>
    vscode.commands.executeCommand('workbench.action.openWalkthrough', `${context.extension.id}#start`);
  await open();
  if (!isFirstTime) return;
  await delay(1000);
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
  if (!tab || tab.input || tab.label.includes('Airlock')) return;
  await vscode.window.tabGroups.close(tab);
  await open();
}

export function setupCommands(services: Services): Commands {
  let walkthroughOpenings = 0;
  const inFolder =
    (act: (services: Services, folder: string) => Promise<void>) => async (given?: unknown) => {
      const folder = await services.workspaces.pickFolder(given);
      if (folder) await act(services, folder);
    };
  return {
    'airlock.setUp': inFolder(setUp),
    'airlock.trySample': inFolder(trySample),
    'airlock.trySampleDraft': inFolder(trySampleDraft),
    'airlock.removeHooks': () => removeHooks(services),
    'airlock.getStarted': () => openWalkthrough(services, ++walkthroughOpenings === 1),
  };
}
