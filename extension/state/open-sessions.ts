import * as vscode from 'vscode';
import type { SessionInfo } from '../../server/protocol/session-messages';
import type { DaemonConnection } from '../daemon/daemon-connection';
import type { Workspaces } from './workspaces';
import { coalesced } from '../editor/refresh';

/** The open sessions of the window's workspaces, including those that are frozen. */
export class OpenSessions {
  all: SessionInfo[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly daemon: DaemonConnection,
    private readonly workspaces: Workspaces,
  ) {
    const refresh = coalesced(() => this.load(), daemon.logFailure, 250);
    workspaces.onDidChange(refresh);
    daemon.on('trace/changed', refresh);
  }

  find(id: string): SessionInfo | undefined {
    return this.all.find(({ session }) => session === id);
  }

  async load(): Promise<void> {
    const lists = this.workspaces.all.map(({ folder }) => this.daemon.request('session/list', { folder }));
    const before = JSON.stringify(this.all);
    this.all = (await Promise.all(lists)).flat();
    if (JSON.stringify(this.all) !== before) this.changed.fire();
  }
}
