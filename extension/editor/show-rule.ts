import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { plainLabel } from '../text/escape';
import type { Commands } from './commands';
import { editorUri } from './paths';

export interface RuleRef {
  workspace: string;
  rule: string | null;
  /** The place of the rule, as `file:line`. */
  source: string | null;
}

async function showRule({ workspace, rule, source }: RuleRef): Promise<void> {
  const [, file, line] = /^(.+):(\d+)$/.exec(source ?? '') ?? [];
  const uri = file && editorUri(workspace, file);
  if (uri && existsSync(uri.fsPath)) {
    const at = new vscode.Position(Math.max(Number(line) - 1, 0), 0);
    await vscode.window.showTextDocument(uri, { selection: new vscode.Range(at, at) });
    return;
  }
  const origin = source ? `comes from ${source}` : 'is built in';
  void vscode.window.showInformationMessage(
    plainLabel(`${rule ? `The rule ${rule}` : 'This decision'} ${origin}, and has no file to open.`),
  );
}

export const ruleCommands: Commands = { 'airlock.showRule': showRule };
