import * as vscode from 'vscode';
import { describeError } from '../../server/support/errors';
import { plainLabel } from '../text/escape';
import { showFailure } from './failures';

export type Commands = Record<`airlock.${string}`, (...args: never[]) => unknown>;

/** Registers commands so that any error which they throw is shown to the person as plain text. */
export function registerCommands(commands: Commands): vscode.Disposable[] {
  return Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(name, async (...args: never[]) => {
      try {
        await run(...args);
      } catch (error) {
        void showFailure(`Airlock: ${describeError(error)}`);
      }
    }),
  );
}

export function setContext(key: `airlock.${string}`, value: unknown): void {
  void vscode.commands.executeCommand('setContext', key, value);
}

export function command(name: string, ...args: unknown[]): vscode.Command {
  return { command: name, title: 'Open', arguments: args };
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (
    (await vscode.window.showWarningMessage(plainLabel(question), { modal: true, detail }, action)) === action
  );
}

/** Shows a result that needs no answer in the status bar for a few seconds. */
export function showBriefStatus(text: string): void {
  vscode.window.setStatusBarMessage(plainLabel(text), 5000);
}

/** Makes Markdown in which only links to the named commands work. */
export function markdown(source: string, ...enabledCommands: string[]): vscode.MarkdownString {
  return Object.assign(new vscode.MarkdownString(source), { isTrusted: { enabledCommands } });
}
