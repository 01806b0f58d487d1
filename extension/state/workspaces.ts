import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { WorkspaceStatus } from '../../server/protocol/status';
import { Refusal } from '../../server/support/errors';
import { isWithin } from '../../server/support/paths';
import { setContext } from '../editor/commands';
import { canonicalPath } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import { plainLabel } from '../text/escape';
import { folderName } from '../text/words';
import type { DaemonConnection } from '../daemon/daemon-connection';

/** The status of each workspace that the window has a folder in. */
export class Workspaces {
  all: WorkspaceStatus[] = [];
  /** This is false until the daemon has answered, when an empty `all` does not mean that nothing is governed. */
  isLoaded = false;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly refresh: () => void;

  constructor(private readonly daemon: DaemonConnection) {
    this.refresh = coalesced(() => this.load(), daemon.logFailure, 20);
    daemon.onDidChange(this.refresh);
    daemon.on('workspace/changed', this.refresh);
  }

  /** Finds the innermost workspace that contains a file. */
  of(uri: vscode.Uri | undefined): WorkspaceStatus | undefined {
    if (uri?.scheme !== 'file') return undefined;
    const path = canonicalPath(uri);
    return this.all
      .filter(({ workspace }) => isWithin(workspace, path))
      .sort((one, other) => other.workspace.length - one.workspace.length)[0];
  }

  /** Chooses the folder for a command. The person is asked only if none is `given` and the window has several. */
  async pickFolder(given?: unknown): Promise<string | undefined> {
    if (typeof given === 'string') return given;
    const { folders } = this.daemon;
    if (folders.length === 0) throw new Refusal('open a folder first');
    if (folders.length === 1) return folders[0];
    const items = folders.map((folder) => ({
      label: plainLabel(basename(folder)),
      description: plainLabel(folder),
      folder,
    }));
    return (await vscode.window.showQuickPick(items, { title: 'Airlock: which folder?' }))?.folder;
  }

  /** Returns a name that tells workspaces apart in a list. It is empty if the window has only that workspace. */
  nameOf(workspace: string): string {
    const roots = this.all.map((status) => status.workspace);
    return roots.length === 1 && roots[0] === workspace ? '' : folderName(workspace, roots);
  }

  private async load(): Promise<void> {
    const folders = this.daemon.connected ? this.daemon.folders : [];
    const statuses = await Promise.all(
      folders.map((folder) =>
        this.daemon.request('workspace/status', { folder }).catch(this.daemon.logFailure),
      ),
    );
    const found = statuses.flatMap((status) => (status ? [[status.workspace, status] as const] : []));
    this.all = [...new Map(found).values()];
    this.isLoaded = this.daemon.connected && folders.join() === this.daemon.folders.join();
    setContext(
      'airlock.governed',
      this.all.some(({ policy }) => policy.governed),
    );
    setContext(
      'airlock.paused',
      this.all.some(({ paused }) => paused),
    );
    setContext(
      'airlock.atLunch',
      this.all.some(({ lunch }) => lunch),
    );
    this.changed.fire();
  }
}
