import * as vscode from 'vscode';
import { namesOfFiles, promptInOneLine, rewindNotes } from '../../server/protocol/words/cause-words';
import type { Rewound } from '../../server/protocol/changes';
import { Refusal } from '../../server/support/errors';
import { count } from '../../server/support/text';
import { confirm } from '../editor/commands';
import type { Services } from '../state/services';
import { joinedLabel, plainLabel } from '../text/escape';
import { clockTime } from '../text/words';

export interface ChosenPrompt {
  folder?: string;
  prompt?: string;
}

async function pickPrompt({ daemon }: Services, folder: string): Promise<string | undefined> {
  const points = await daemon.request('changes/prompts', { folder });
  if (points.length === 0) throw new Refusal('no agent has been sent a prompt in this folder');
  const items = points.map(({ prompt, text, agent, time, files }) => ({
    prompt,
    label: plainLabel(promptInOneLine(text, 200)),
    detail: joinedLabel([
      agent,
      clockTime(time),
      files > 0 ? `changed ${count(files, 'file')}` : 'no changes in effect',
    ]),
  }));
  const options = {
    title: 'Rewind to before which prompt?',
    placeHolder: 'Your own edits stay',
    matchOnDetail: true,
  };
  return (await vscode.window.showQuickPick(items, options))?.prompt;
}

function describe(planned: Rewound): string {
  const { calls, time, paths } = planned;
  const what = `This takes back ${count(calls.length, 'call')} since ${clockTime(time)}, and can be undone.`;
  return [what, namesOfFiles(paths).join('\n'), rewindNotes(planned).join('\n')].filter(Boolean).join('\n\n');
}

async function offerUndo(folder: string, { rewind, calls }: Rewound): Promise<void> {
  const answer = await vscode.window.showInformationMessage(
    `Rewound ${count(calls.length, 'call')}.`,
    'Undo Rewind',
  );
  if (answer) await vscode.commands.executeCommand('airlock.undo', { folder, call: rewind });
}

/** Shows what would go, and then asks for just that, so that nothing which lands meanwhile goes unseen. */
export async function rewind(services: Services, chosen: ChosenPrompt = {}): Promise<void> {
  const folder = await services.workspaces.pickFolder(chosen.folder);
  const prompt = folder && (chosen.prompt ?? (await pickPrompt(services, folder)));
  if (!prompt) return;
  const planned = await services.daemon.request('changes/previewRewind', { folder, prompt });
  if (
    !(await confirm(`Rewind to before “${promptInOneLine(planned.text, 80)}”?`, describe(planned), 'Rewind'))
  )
    return;
  void offerUndo(
    folder,
    await services.daemon.request('changes/rewind', { folder, prompt, latest: planned.latest }),
  );
}
