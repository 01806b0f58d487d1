import * as vscode from 'vscode';
import { describeError } from '../../server/support/errors';
import { plain } from '../text/escape';

export type Commands = Record<`airlock.${string}`, (...args: never[]) => unknown>;

/** Whatever a command throws is shown to the person, as text. */
export function registerCommands(commands: Commands): vscode.Disposable[] {
  return Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(name, async (...args: never[]) => {
      try {
        await run(...args);
      } catch (error) {
        void vscode.window.showErrorMessage(`Airlock: ${plain(describeError(error), 1000)}`);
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
    (await vscode.window.showWarningMessage(plain(question), { modal: true, detail }, action)) === action
  );
}

/** A passing word in the status bar, for a result that needs no answer. */
export function mention(text: string): void {
  vscode.window.setStatusBarMessage(plain(text), 5000);
}

/** Markdown in which only links to the named commands work. */
export function markdown(source: string, ...enabledCommands: string[]): vscode.MarkdownString {
  return Object.assign(new vscode.MarkdownString(source), { isTrusted: { enabledCommands } });
}
