import * as vscode from 'vscode';
import { progressIn } from '../../server/support/progress';
import type { Services } from '../state/services';

/** Shows the daemon's long work in this window's workspaces, in the status bar, where it takes no focus. */
export function startProgress({ daemon, workspaces }: Services): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem('airlock.progress', vscode.StatusBarAlignment.Left);
  item.name = 'Airlock Progress';
  function show(text: string | null): void {
    if (text === null) return item.hide();
    item.text = `$(sync~spin) Airlock: ${text}`;
    item.show();
  }
  return [
    item,
    daemon.on('progress/changed', ({ work }) => {
      const roots = workspaces.all.map(({ workspace }) => workspace);
      show(progressIn(roots, work));
    }),
    // A daemon that has died cannot say that its work is over.
    daemon.onDidChange(() => show(null)),
  ];
}
