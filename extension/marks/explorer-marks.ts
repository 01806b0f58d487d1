import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Services } from '../state/services';

const BATCH_MS = 30;
const color = new vscode.ThemeColor('list.warningForeground');
const WAITING = { badge: '◆', color, tooltip: 'A change waits for review' };
const WAITING_BELOW = { badge: '◇', color, tooltip: 'A change in this folder waits for review' };
const HIDDEN = { badge: '⊘', tooltip: 'Hidden from agents' };

export function startExplorerMarks({ daemon, queue, workspaces }: Services): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<undefined>();
  const batches = new Map<string, { paths: string[]; hidden: Promise<Set<string>> }>();
  /** A new file has no row to mark, so its folders carry the mark. */
  let waitingFolders = new Set<string>();

  /** The Explorer asks row by row; the daemon is asked once for all of them. */
  async function isHidden(folder: string, path: string): Promise<boolean> {
    let batch = batches.get(folder);
    if (!batch) {
      const paths: string[] = [];
      const hidden = delay(BATCH_MS).then(async () => {
        batches.delete(folder);
        return new Set(
          (await daemon.request('workspace/hidden', { folder, paths }).catch(daemon.logFailure)) ?? [],
        );
      });
      batches.set(folder, (batch = { paths, hidden }));
    }
    batch.paths.push(path);
    return (await batch.hidden).has(path);
  }

  return [
    vscode.window.registerFileDecorationProvider({
      onDidChangeFileDecorations: changed.event,
      async provideFileDecoration(uri) {
        if (queue.waitingFor(uri).length > 0) return WAITING;
        const status = workspaces.of(uri);
        if (!status) return undefined;
        if (waitingFolders.has(uri.fsPath)) return WAITING_BELOW;
        return status.policy.governed && (await isHidden(status.folder, uri.fsPath)) ? HIDDEN : undefined;
      },
    }),
    workspaces.onDidChange(() => changed.fire(undefined)),
    queue.onDidChange(() => {
      waitingFolders = new Set();
      for (const { uri } of queue.waitingFiles)
        for (let folder = dirname(uri.fsPath); !waitingFolders.has(folder); folder = dirname(folder))
          waitingFolders.add(folder);
      changed.fire(undefined);
    }),
  ];
}
