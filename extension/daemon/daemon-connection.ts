import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import { DaemonClient } from '../../server/client/daemon-client';
import type { Method, Notifications, ParamsOf, ResultOf } from '../../server/protocol/messages';
import { describeError, Refusal } from '../../server/support/errors';
import { findFolders } from '../../server/support/folders';
import { setContext } from '../editor/commands';

export const UNTRUSTED_WINDOW =
  'Airlock is off in this window, because a policy can name commands to run and this folder is not trusted.';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;

/** The window's one connection to the daemon. It is made again whenever it is lost. */
export class DaemonConnection implements vscode.Disposable {
  /** This says why there is no connection, once an attempt has failed. */
  problem: string | null = null;
  private client: DaemonClient | null = null;
  private attempt: Promise<void> | null = null;
  private disposed = false;
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly notifications: { [N in keyof Notifications]?: vscode.EventEmitter<Notifications[N]> } = {};
  private readonly subscriptions = vscode.Disposable.from(
    vscode.workspace.onDidGrantWorkspaceTrust(() => this.start()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => {
      if (this.client) this.attach(this.client).then(() => this.changed.fire(), this.logFailure);
    }),
  );

  /** This fires when the connection opens, closes or gets other folders, so listeners must load their data again. */
  readonly onDidChange = this.changed.event;

  constructor(private readonly log: vscode.LogOutputChannel) {}

  get connected(): boolean {
    return this.client !== null;
  }

  get folders(): string[] {
    const folders = vscode.workspace.workspaceFolders ?? [];
    return folders.filter(({ uri }) => uri.scheme === 'file').map(({ uri }) => uri.fsPath);
  }

  /** Background work logs its failures here, because nobody is waiting for its result. */
  readonly logFailure = (error: unknown): void => {
    if (!this.disposed) this.log.warn(describeError(error));
  };

  start(): void {
    if (vscode.workspace.isTrusted) void this.stayConnected();
  }

  async request<M extends Method>(method: M, params: ParamsOf<M>): Promise<ResultOf<M>> {
    if (!vscode.workspace.isTrusted) throw new Refusal(UNTRUSTED_WINDOW);
    await this.connect();
    if (!this.client) throw new Refusal(this.problem ?? 'the connection to the daemon was lost');
    return this.client.request(method, params);
  }

  /** Listeners are added while the extension activates, before the first connection. */
  on<N extends keyof Notifications>(
    name: N,
    listener: (params: Notifications[N]) => void,
  ): vscode.Disposable {
    const emitters: { [K in N]?: vscode.EventEmitter<Notifications[K]> } = this.notifications;
    return (emitters[name] ??= new vscode.EventEmitter<Notifications[N]>()).event(listener);
  }

  dispose(): void {
    this.disposed = true;
    this.subscriptions.dispose();
    this.client?.close();
  }

  private async stayConnected(): Promise<void> {
    for (let wait = FIRST_RETRY_MS; !this.disposed; wait = Math.min(wait * 2, LAST_RETRY_MS)) {
      await this.connect();
      if (this.client) {
        await this.client.closed;
        wait = FIRST_RETRY_MS;
      }
      await delay(wait);
    }
  }

  private async connect(): Promise<void> {
    if (this.client || this.disposed) return;
    await (this.attempt ??= this.openConnection().finally(() => (this.attempt = null)));
  }

  private async openConnection(): Promise<void> {
    let client: DaemonClient | undefined;
    try {
      client = await DaemonClient.connect(findFolders().state);
      for (const [name, emitter] of Object.entries(this.notifications))
        client.on(name as keyof Notifications, (params) => emitter.fire(params as never));
      await this.attach(client);
      void client.closed.then(() => this.setClient(null, 'the connection to the daemon was lost'));
      this.setClient(client, null);
    } catch (error) {
      client?.close();
      this.setClient(null, describeError(error));
    }
  }

  private async attach(client: DaemonClient): Promise<void> {
    await client.request('client/attach', { folders: this.folders, reviewer: true });
  }

  private setClient(client: DaemonClient | null, problem: string | null): void {
    if (this.disposed) return client?.close();
    this.client = client;
    this.problem = problem;
    if (problem) this.logFailure(problem);
    setContext('airlock.disconnected', !client);
    this.changed.fire();
  }
}
