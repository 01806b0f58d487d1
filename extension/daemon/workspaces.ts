import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { WorkspaceStatus } from '../../server/protocol/status';
import { Refusal } from '../../server/support/errors';
import { isWithin } from '../../server/support/paths';
import { setContext } from '../editor/commands';
import { canonicalPath } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import { plain } from '../text/escape';
import { folderName } from '../text/words';
import type { DaemonLink } from './daemon-link';

/** The status of each workspace that the window has a folder in. */
export class Workspaces {
  all: WorkspaceStatus[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly refresh: () => void;

  constructor(private readonly daemon: DaemonLink) {
    this.refresh = coalesced(() => this.load(), daemon.report, 20);
    daemon.onDidChange(this.refresh);
    daemon.on('workspace/changed', this.refresh);
  }

  /** The innermost one that holds a file. */
  of(uri: vscode.Uri | undefined): WorkspaceStatus | undefined {
    if (uri?.scheme !== 'file') return undefined;
    const path = canonicalPath(uri);
    return this.all
      .filter(({ workspace }) => isWithin(workspace, path))
      .sort((one, other) => other.workspace.length - one.workspace.length)[0];
  }

  /** The folder that a command is to work on. It asks only where none is `given`, and the window has several. */
  async pickFolder(given?: unknown): Promise<string | undefined> {
    if (typeof given === 'string') return given;
    const { folders } = this.daemon;
    if (folders.length === 0) throw new Refusal('open a folder first');
    if (folders.length === 1) return folders[0];
    const items = folders.map((folder) => ({
      label: plain(basename(folder)),
      description: plain(folder),
      folder,
    }));
    return (await vscode.window.showQuickPick(items, { title: 'Airlock: which folder?' }))?.folder;
  }

  /** Tells workspaces apart in a list. Empty for the window's only one. */
  nameOf(workspace: string): string {
    const roots = this.all.map((status) => status.workspace);
    return roots.length === 1 && roots[0] === workspace ? '' : folderName(workspace, roots);
  }

  private async load(): Promise<void> {
    const folders = this.daemon.connected ? this.daemon.folders : [];
    const statuses = await Promise.all(
      folders.map((folder) => this.daemon.request('workspace/status', { folder }).catch(this.daemon.report)),
    );
    const found = statuses.flatMap((status) => (status ? [[status.workspace, status] as const] : []));
    this.all = [...new Map(found).values()];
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
