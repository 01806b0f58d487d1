// Shows each draft while it grows, with what a person can do to it apart from answering its review.
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import * as vscode from 'vscode';
import type { DraftInfo } from '../../server/protocol/drafts';
import { filesToRead } from '../../server/protocol/words/review-display';
import { Refusal } from '../../server/support/errors';
import { count, oneLine } from '../../server/support/text';
import { confirm, registerCommands, setContext, showBriefStatus } from '../editor/commands';
import { coalesced } from '../editor/refresh';
import { createTree } from '../editor/tree';
import type { Services } from '../state/services';
import { joinedLabel, plainLabel } from '../text/escape';
import { sessionName } from '../text/words';
import { DraftDiffs } from './draft-diffs';
import { type DraftRef, draftRow, stateOf } from './drafts-view';
import { airlockLine, runInTerminal, startAgent } from './terminal';

async function listDrafts({ daemon, workspaces }: Services): Promise<DraftInfo[]> {
  const lists = await Promise.all(
    workspaces.all.map(({ folder }) => daemon.request('draft/list', { folder })),
  );
  // Two worktrees of one repository may list the same draft.
  return [...new Map(lists.flat().map((draft) => [draft.id, draft])).values()];
}

/** A row names its draft. From the palette, the person is asked, unless there is only one. */
async function resolveDraft(services: Services, ref?: DraftRef): Promise<DraftInfo | undefined> {
  const drafts = (await listDrafts(services)).filter(({ id }) => !ref?.draft || id === ref.draft);
  if (drafts.length === 0) throw new Refusal('there is no such draft');
  if (drafts.length === 1) return drafts[0];
  const items = drafts.map((draft) => ({
    draft,
    label: plainLabel(sessionName(draft)),
    description: joinedLabel([stateOf(draft), count(filesToRead(draft).length, 'file')]),
  }));
  return (await vscode.window.showQuickPick(items, { title: 'Airlock: which draft?' }))?.draft;
}

async function reviewNow({ daemon, queue }: Services, { id }: DraftInfo): Promise<void> {
  const review = await daemon.request('draft/review', { id });
  await queue.load();
  await vscode.commands.executeCommand('airlock.openReview', { review });
}

async function tryInTerminal({ daemon }: Services, draft: DraftInfo): Promise<void> {
  const status = await daemon.request('workspace/status', { folder: draft.workspace });
  const options = { name: `Try ${sessionName(draft)}`, cwd: draft.workspace };
  runInTerminal(options, airlockLine(status, 'draft', 'shell', draft.id));
}

/** Gives the line that starts a draft's agent in it again. There is none for a program that Airlock does not know. */
async function lineToGoOn({ daemon }: Services, draft: DraftInfo): Promise<string | undefined> {
  const status = await daemon.request('workspace/status', { folder: draft.workspace });
  const program = status.agents.find(({ name }) => name === draft.agent)?.program;
  return program ? airlockLine(status, 'start', '--draft', draft.id, program) : undefined;
}

async function goOn(services: Services, draft: DraftInfo): Promise<void> {
  if (draft.running) throw new Refusal('its agent is still working in it');
  const line = await lineToGoOn(services, draft);
  if (!line)
    throw new Refusal(
      `${draft.agent} is no agent that Airlock can start: run "airlock start --draft ${draft.id}" with a program`,
    );
  runInTerminal({ name: sessionName(draft), cwd: draft.workspace }, line);
}

/** A draft that is sent back after its agent has exited waits, and the person must know that nobody is mending it. */
async function offerToGoOn(services: Services, { draft: id }: DraftRef): Promise<void> {
  const draft = (await listDrafts(services)).find((one) => one.id === id);
  if (!draft || draft.running) return;
  const message = `${draft.agent} is no longer running. The draft waits in the Drafts view, with what you sent back.`;
  const buttons = (await lineToGoOn(services, draft)) ? ['Go On with It'] : [];
  if (await vscode.window.showInformationMessage(plainLabel(message, 300), ...buttons))
    await goOn(services, draft);
}

async function exportPatch({ daemon }: Services, draft: DraftInfo): Promise<void> {
  const file = await vscode.window.showSaveDialog({
    title: 'Export the draft as a patch',
    // The workspace is to stay as it is, so the patch is not offered a place there.
    defaultUri: vscode.Uri.file(join(homedir(), `${draft.id}.patch`)),
  });
  if (!file) return;
  const patch = Buffer.from(await daemon.request('draft/export', { id: draft.id }), 'base64');
  await vscode.workspace.fs.writeFile(file, patch);
  showBriefStatus(`Exported ${basename(file.path)}, for git apply`);
}

async function discard({ daemon }: Services, draft: DraftInfo): Promise<void> {
  const detail = [
    `Its changes to ${count(filesToRead(draft).length, 'file')} do not land. You can still apply them for a day, from Set aside.`,
    ...(draft.running ? ['The agent is told, and sees your files as they are.'] : []),
  ];
  if (!(await confirm(`Discard the draft of ${oneLine(sessionName(draft))}?`, detail.join(' '), 'Discard')))
    return;
  await daemon.request('draft/discard', { id: draft.id });
  showBriefStatus('The draft is discarded');
}

export function startDrafts(services: Services): vscode.Disposable[] {
  const { daemon, workspaces } = services;
  const diffs = new DraftDiffs(services);
  let drafts: DraftInfo[] = [];
  const { view, refresh } = createTree('airlock.drafts', () =>
    drafts.toReversed().map((draft) => draftRow(services, draft, drafts.length === 1)),
  );
  const reload = coalesced(
    async () => {
      drafts = await listDrafts(services);
      setContext('airlock.hasDrafts', drafts.length > 0);
      refresh();
      await diffs.follow(drafts);
    },
    daemon.logFailure,
    250,
  );
  const onDraft =
    (act: (services: Services, draft: DraftInfo, ref?: DraftRef) => Promise<void>) =>
    async (ref?: DraftRef): Promise<void> => {
      const draft = await resolveDraft(services, ref);
      if (draft) await act(services, draft, ref);
    };
  return [
    view,
    daemon.on('draft/changed', reload),
    daemon.on('trace/changed', refresh),
    workspaces.onDidChange(reload),
    ...registerCommands({
      'airlock.startAgent': (folder?: unknown) => startAgent(services, folder),
      'airlock.draft.showDiff': onDraft((_, draft, ref) => diffs.open(draft, ref?.path)),
      'airlock.draft.review': onDraft(reviewNow),
      'airlock.draft.try': onDraft(tryInTerminal),
      'airlock.draft.goOn': onDraft(goOn),
      'airlock.draft.offerToGoOn': (ref: DraftRef) => offerToGoOn(services, ref),
      'airlock.draft.export': onDraft(exportPatch),
      'airlock.draft.discard': onDraft(discard),
    }),
  ];
}
