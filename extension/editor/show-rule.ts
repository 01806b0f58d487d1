import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { textDigest } from '../../server/support/ids';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import type { Commands } from './commands';
import { editorUri } from './paths';

export interface RuleRef {
  workspace: string;
  rule: string | null;
  /** The place of the rule, as `file:line`. */
  source: string | null;
  /** For a past decision: the session whose trace has the policy of this hash. */
  decided?: { session: string; policy: string };
}

const tell = (text: string): void => void vscode.window.showInformationMessage(plainLabel(text, 500));

async function showAt(uri: vscode.Uri, line: number): Promise<void> {
  const at = new vscode.Position(Math.max(line - 1, 0), 0);
  await vscode.window.showTextDocument(uri, { selection: new vscode.Range(at, at) });
}

/** Opens the rule's own file while that reads as it did. Otherwise, and for a preset, it opens a copy of the text. */
async function showRule(
  { daemon, documents }: Services,
  { workspace, rule, source, decided }: RuleRef,
): Promise<void> {
  const subject = rule ? `The rule ${rule}` : 'This decision';
  const [, file, line] = /^(.+):(\d+)$/.exec(source ?? '') ?? [];
  if (!source || !file) return tell(`${subject} is built in, and has no file to open.`);
  const uri = editorUri(workspace, file);
  const exists = existsSync(uri.fsPath);
  // With no past decision, a file is wanted as it is now, as to mend an error in it.
  if (exists && !decided) return showAt(uri, Number(line));

  const found = await daemon.request('trace/rule', { folder: workspace, rule, source, decided });
  if (!found)
    return tell(`${subject} came from ${source}. It is there no longer, and this trace has no copy of it.`);
  const isSame =
    exists && textDigest((await vscode.workspace.openTextDocument(uri)).getText()) === found.digest;
  const isPreset = !exists && file.startsWith('airlock:');
  const name = isPreset ? `${file}.yaml` : basename(file).replace(/(\.\w+)?$/, ' (as it was)$1');
  await showAt(isSame ? uri : documents.put(name, found.digest, found.text), found.line);
  if (!found.isAsDecided)
    tell('This trace has no copy of the policy that decided, so this is the rule as it is now.');
}

export const ruleCommands = (services: Services): Commands => ({
  'airlock.showRule': (ref: RuleRef) => showRule(services, ref),
});
