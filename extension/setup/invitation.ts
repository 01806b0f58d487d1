import * as vscode from 'vscode';
import type { Services } from '../state/services';

const INVITED_KEY = 'invitedToSetUp';

/** Invites set-up the first time that the extension meets a folder. A person who has a policy already is not asked. */
export function inviteSetUp({ context, workspaces, daemon }: Services): vscode.Disposable[] {
  async function invite(): Promise<void> {
    if (workspaces.all.length === 0 || context.globalState.get(INVITED_KEY)) return;
    const isSetUp = workspaces.all.some(({ policy }) => policy.governed);
    await context.globalState.update(INVITED_KEY, true);
    if (isSetUp) return;
    const choice = await vscode.window.showInformationMessage(
      'Airlock does not govern agents in this folder yet. Set-up shows each file before it writes it.',
      'Set Up',
      'Learn More',
    );
    if (choice)
      await vscode.commands.executeCommand(choice === 'Set Up' ? 'airlock.setUp' : 'airlock.getStarted');
  }
  return [workspaces.onDidChange(() => invite().catch(daemon.logFailure))];
}
