// Leads from a line to its cause: in a hover, and by a command for those who use the keyboard.
import * as vscode from 'vscode';
import {
  describeApproval,
  MAY_BE_YOUR_LINE,
  NO_TRACE,
  promptInOneLine,
} from '../../server/protocol/words/cause-words';
import type { Cause } from '../../server/protocol/changes';
import { causeOfLine, type LineCause } from '../../server/protocol/line-cause';
import { Refusal } from '../../server/support/errors';
import { markdown, registerCommands } from '../editor/commands';
import { canonicalPath } from '../editor/paths';
import { getsMarks } from '../editor/marked-documents';
import type { Services } from '../state/services';
import { commandLink, joinedLabel, markdownText, plainLabel } from '../text/escape';
import { clockTime } from '../text/words';
import { type ChosenPrompt, rewind } from './rewind';

interface Blamed extends LineCause {
  folder: string;
}

async function blameLine(
  { daemon, workspaces }: Services,
  document: vscode.TextDocument,
  line: number,
): Promise<Blamed | undefined> {
  const folder = workspaces.of(document.uri)?.folder;
  if (!folder) return undefined;
  const { text: content } = document.lineAt(line);
  const marks = await daemon.request('changes/marks', {
    folder,
    path: canonicalPath(document.uri),
    text: document.getText(),
  });
  const mark = marks.find(({ start, end }) => start <= line && line < end);
  if (!mark) return undefined;
  const cause = await daemon.request('changes/cause', { folder, ...mark });
  return { ...causeOfLine(mark, cause, content), folder };
}

const headline = ({ agent, time }: Blamed): string => `Written by ${agent}, ${clockTime(time)}`;

/** An edit's target is the file that is open, so only another kind of call is worth naming. */
const callWords = ({ action, tool, target }: Cause): string =>
  action === 'write' ? tool : `${action} ${target}`;

function hoverOf(blamed: Blamed): vscode.Hover {
  const { folder, session, call, cause, mayBeYours } = blamed;
  const links = [
    cause && commandLink('Show the Call', 'airlock.showCall', { folder, session, call }),
    cause?.prompt &&
      commandLink('Rewind to Before This Prompt', 'airlock.rewind', { folder, prompt: cause.prompt }),
  ];
  const paragraphs = [
    `**${markdownText(headline(blamed))}**${cause ? ` · ${markdownText(callWords(cause), 80)}` : ''}`,
    typeof cause?.promptText === 'string' &&
      `Prompt: “${markdownText(promptInOneLine(cause.promptText, 300))}”`,
    markdownText(cause ? describeApproval(cause) : NO_TRACE),
    mayBeYours && MAY_BE_YOUR_LINE,
    links.filter(Boolean).join(' · '),
  ];
  return new vscode.Hover(
    markdown(paragraphs.filter(Boolean).join('\n\n'), 'airlock.showCall', 'airlock.rewind'),
  );
}

async function showCause(services: Services): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Refusal('put the cursor on a line of a file first');
  const { line } = editor.selection.active;
  const blamed = await blameLine(services, editor.document, line);
  if (!blamed)
    return void vscode.window.showInformationMessage(`No agent is known to have written line ${line + 1}.`);
  const { folder, session, call, cause, mayBeYours } = blamed;
  if (!cause)
    return void vscode.window.showInformationMessage(plainLabel(`${headline(blamed)}. ${NO_TRACE}`));
  const items = [
    {
      label: '$(history) Show the Call',
      description: plainLabel(callWords(cause)),
      detail: joinedLabel([describeApproval(cause), mayBeYours && MAY_BE_YOUR_LINE]),
      run: () => vscode.commands.executeCommand('airlock.showCall', { folder, session, call }),
    },
  ];
  const { prompt, promptText } = cause;
  if (prompt && promptText !== null) {
    const detail = plainLabel(promptInOneLine(promptText, 200));
    items.push({
      label: '$(discard) Rewind to Before This Prompt',
      description: '',
      detail,
      run: () => rewind(services, { folder, prompt }),
    });
  }
  await (
    await vscode.window.showQuickPick(items, { title: plainLabel(`Line ${line + 1} · ${headline(blamed)}`) })
  )?.run();
}

export function startBlame(services: Services): vscode.Disposable[] {
  async function provideHover(
    document: vscode.TextDocument,
    { line }: vscode.Position,
  ): Promise<vscode.Hover | undefined> {
    if (!getsMarks(document)) return undefined;
    const blamed = await blameLine(services, document, line).catch(services.daemon.logFailure);
    return blamed ? hoverOf(blamed) : undefined;
  }

  return [
    vscode.languages.registerHoverProvider({ scheme: 'file' }, { provideHover }),
    ...registerCommands({
      'airlock.blameLine': () => showCause(services),
      'airlock.rewind': (chosen?: ChosenPrompt) => rewind(services, chosen ?? {}),
    }),
  ];
}
