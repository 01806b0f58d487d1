import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import type { DocumentSelector, LanguageClient } from 'vscode-languageclient/node';
import {
  type LanguageRequests,
  TESTS_RAN,
  type TestsRan,
  TRACES_CHANGED,
} from '../../server/protocol/language';
import { Refusal } from '../../server/support/errors';
import { UNTRUSTED_WINDOW } from '../daemon/daemon-link';
import { editorUri } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import type { Services } from '../editor/services';

const WORKSPACE_POLICY = /[\\/]\.airlock[\\/]policy\.ya?ml$/;
/** A busy agent's calls are counted again this often at most. */
const RECOUNT_MS = 2000;

/** The language server. It starts when a policy is first opened or asked about, and sees no other YAML file. */
export class LanguageLink implements vscode.Disposable {
  private readonly ran = new vscode.EventEmitter<TestsRan>();
  readonly onDidRunTests = this.ran.event;
  /** Policy files that their names do not give away: other layers', and extended ones. */
  private readonly otherFiles = new Set<string>();
  private client: Promise<LanguageClient> | undefined;
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly services: Services) {
    const { daemon, workspaces } = services;
    const recount = async (): Promise<void> => (await this.client)?.sendNotification(TRACES_CHANGED);
    this.listeners = [
      workspaces.onDidChange(() => this.followFiles()),
      vscode.workspace.onDidOpenTextDocument((document) => this.startFor([document])),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.followFiles()),
      daemon.on('trace/changed', coalesced(recount, daemon.report, RECOUNT_MS)),
    ];
    this.followFiles();
  }

  /** Every layer's, in each of the window's workspaces. */
  get policyFiles(): vscode.Uri[] {
    return this.services.workspaces.all.flatMap(({ workspace, policy }) =>
      policy.files.map((file) => editorUri(workspace, file)),
    );
  }

  get isStarted(): boolean {
    return this.client !== undefined;
  }

  async request<Method extends keyof LanguageRequests>(
    method: Method,
    params: LanguageRequests[Method]['params'],
  ): Promise<LanguageRequests[Method]['result']> {
    if (!vscode.workspace.isTrusted) throw new Refusal(UNTRUSTED_WINDOW);
    return (await (this.client ??= this.start())).sendRequest(method, params);
  }

  dispose(): void {
    for (const listener of this.listeners) listener.dispose();
    this.client?.then((client) => client.dispose()).catch(this.services.daemon.report);
  }

  private followFiles(): void {
    const known = this.otherFiles.size;
    for (const { fsPath } of this.policyFiles)
      if (!WORKSPACE_POLICY.test(fsPath)) this.otherFiles.add(fsPath);
    // A client's choice of files is fixed when it starts.
    if (this.client && this.otherFiles.size > known) {
      const restart = (): Promise<LanguageClient> => this.start();
      this.client = this.client.then((old) => old.dispose()).then(restart, restart);
      this.client.catch(this.services.daemon.report);
    }
    this.startFor(vscode.workspace.textDocuments);
  }

  private startFor(documents: readonly vscode.TextDocument[]): void {
    const isPolicy = ({ uri }: vscode.TextDocument): boolean =>
      uri.scheme === 'file' && (WORKSPACE_POLICY.test(uri.fsPath) || this.otherFiles.has(uri.fsPath));
    if (this.client || !vscode.workspace.isTrusted || !documents.some(isPolicy)) return;
    this.client = this.start();
    this.client.catch(this.services.daemon.report);
  }

  private async start(): Promise<LanguageClient> {
    const { context, log } = this.services;
    const { LanguageClient, RevealOutputChannelOn, TransportKind } =
      await import('vscode-languageclient/node');
    const documentSelector: DocumentSelector = [
      { scheme: 'file', pattern: '**/.airlock/policy.{yaml,yml}' },
      ...[...this.otherFiles].map((file) => ({
        scheme: 'file',
        pattern: {
          baseUri: vscode.Uri.file(dirname(file)).toString(),
          pattern: basename(file).replace(/[[*?{}]/g, '[$&]'),
        },
      })),
    ];
    const client = new LanguageClient(
      'airlock',
      'Airlock',
      {
        module: context.asAbsolutePath('dist/language-server.js'),
        transport: TransportKind.stdio,
        options: { cwd: context.extensionPath },
      },
      { documentSelector, outputChannel: log, revealOutputChannelOn: RevealOutputChannelOn.Never },
    );
    client.onNotification(TESTS_RAN, (ran: TestsRan) => this.ran.fire(ran));
    await client.start();
    return client;
  }
}
