import * as vscode from 'vscode';
import { withQuotes } from '../../server/support/text';
import { entryFor, troubleshootingPath } from '../../server/support/troubleshooting';
import { plainLabel } from '../text/escape';

/** Shows an error as plain text. Where the troubleshooting page explains it, a button opens that entry. */
export async function showFailure(message: string): Promise<void> {
  const entry = entryFor(message);
  const buttons = entry ? ['Troubleshoot'] : [];
  const pressed = await vscode.window.showErrorMessage(plainLabel(withQuotes(message), 1000), ...buttons);
  if (!entry || !pressed) return;
  const selection = new vscode.Range(entry.line - 1, 0, entry.line - 1, 0);
  await vscode.window.showTextDocument(vscode.Uri.file(troubleshootingPath()), { selection });
}
