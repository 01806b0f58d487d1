import * as vscode from 'vscode';
import { describeError } from '../../server/support/errors';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';
import { pageHtml } from './page-html';
import type { Destination, FromPage, ToPage } from './page-messages';

const REFRESH_MS = 250;

/** The Trace panel of one workspace. It passes messages between the page and the daemon. */
export class TracePanel {
  /** Where the page is to go once it is ready. Without this it goes back to the place that it has saved. */
  private destination: Destination | undefined;
  private ready = false;
  private readonly sessions = new Set<string>();
  private readonly calls = new Set<string>();
  private readonly flush: () => void;

  constructor(
    private readonly services: Services,
    private readonly workspace: string,
    private readonly panel: vscode.WebviewPanel,
  ) {
    const dist = vscode.Uri.joinPath(services.context.extensionUri, 'dist');
    this.flush = coalesced(() => this.sendChanges(), services.daemon.logFailure, REFRESH_MS);

    const { webview } = this.panel;
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = pageHtml(webview.asWebviewUri(vscode.Uri.joinPath(dist, 'trace.js')).toString());
    webview.onDidReceiveMessage((message: FromPage) => this.receive(message));
    this.panel.onDidChangeViewState(this.flush);
    const reconnection = services.daemon.onDidChange(() => {
      if (services.daemon.connected) this.post({ type: 'changed', sessions: null, calls: [] });
    });
    this.panel.onDidDispose(() => {
      this.ready = false;
      reconnection.dispose();
    });
  }

  show(destination: Destination): void {
    this.destination = destination;
    this.panel.reveal();
    this.sendDestination();
  }

  private sendDestination(): void {
    if (!this.ready) return;
    this.post({ type: 'show', workspace: this.workspace, destination: this.destination });
    this.destination = undefined;
  }

  /** Notes new events. A hidden panel hears of them only when it is shown, so that it costs the daemon nothing. */
  changed(session: string, calls: string[]): void {
    this.sessions.add(session);
    for (const call of calls) this.calls.add(call);
    this.flush();
  }

  private sendChanges(): void {
    if (!this.ready || !this.panel.visible || this.sessions.size === 0) return;
    this.post({ type: 'changed', sessions: [...this.sessions], calls: [...this.calls] });
    this.sessions.clear();
    this.calls.clear();
  }

  private post(message: ToPage): void {
    if (this.ready) void this.panel.webview.postMessage(message);
  }

  private async receive(message: FromPage): Promise<void> {
    const { workspace } = this;
    switch (message.type) {
      case 'ready':
        this.ready = true;
        return this.sendDestination();
      case 'rule': {
        const { rule, source, decided } = message;
        return vscode.commands.executeCommand('airlock.showRule', { workspace, rule, source, decided });
      }
      case 'export':
        return vscode.commands.executeCommand('airlock.exportTrace', {
          folder: workspace,
          session: message.session,
        });
      case 'undo':
      case 'redo': {
        const { type, call } = message;
        return vscode.commands.executeCommand(`airlock.${type}`, { folder: workspace, call });
      }
      case 'request': {
        const { id, method, params } = message;
        // The page shows what agents wrote, so it gets to read traces and no more.
        if (!method.startsWith('trace/')) return;
        await this.services.daemon.request(method, { ...params, folder: workspace }).then(
          (result) => this.post({ type: 'reply', id, result }),
          (error: unknown) => this.post({ type: 'reply', id, error: describeError(error) }),
        );
      }
    }
  }
}
