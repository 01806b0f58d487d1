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
import { UNTRUSTED_WINDOW } from '../daemon/daemon-connection';
import { editorUri } from '../editor/paths';
import { coalesced } from '../editor/refresh';
import type { Services } from '../state/services';

const WORKSPACE_POLICY = /[\\/]\.airlock[\\/]policy\.ya?ml$/;
/** The lenses that count past decisions are refreshed at most this often while an agent is busy. */
const RECOUNT_MS = 2000;

/** The connection to the language server. The server starts when a policy is first opened or asked about, and sees no other YAML file. */
export class LanguageConnection implements vscode.Disposable {
  private readonly testsRan = new vscode.EventEmitter<TestsRan>();
  readonly onDidRunTests = this.testsRan.event;
  /** These files are policies although their names do not show it: they are other layers, or are extended. */
  private readonly otherFiles = new Set<string>();
  private client: Promise<LanguageClient> | undefined;
  private readonly listeners: vscode.Disposable[];

  constructor(private readonly services: Services) {
    const { daemon, workspaces } = services;
    const recount = async (): Promise<void> => (await this.client)?.sendNotification(TRACES_CHANGED);
    this.listeners = [
      workspaces.onDidChange(() => this.updatePolicyFiles()),
      vscode.workspace.onDidOpenTextDocument((document) => this.startIfAnyIsPolicy([document])),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.updatePolicyFiles()),
      daemon.on('trace/changed', coalesced(recount, daemon.logFailure, RECOUNT_MS)),
    ];
    this.updatePolicyFiles();
  }

  /** Lists the files of every policy layer in each of the window's workspaces. */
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
    this.client?.then((client) => client.dispose()).catch(this.services.daemon.logFailure);
  }

  private updatePolicyFiles(): void {
    const known = this.otherFiles.size;
    for (const { fsPath } of this.policyFiles)
      if (!WORKSPACE_POLICY.test(fsPath)) this.otherFiles.add(fsPath);
    // A language client's list of files is fixed when it starts, so a new file needs a restart.
    if (this.client && this.otherFiles.size > known) {
      const restart = (): Promise<LanguageClient> => this.start();
      this.client = this.client.then((old) => old.dispose()).then(restart, restart);
      this.client.catch(this.services.daemon.logFailure);
    }
    this.startIfAnyIsPolicy(vscode.workspace.textDocuments);
  }

  private startIfAnyIsPolicy(documents: readonly vscode.TextDocument[]): void {
    const isPolicy = ({ uri }: vscode.TextDocument): boolean =>
      uri.scheme === 'file' && (WORKSPACE_POLICY.test(uri.fsPath) || this.otherFiles.has(uri.fsPath));
    if (this.client || !vscode.workspace.isTrusted || !documents.some(isPolicy)) return;
    this.client = this.start();
    this.client.catch(this.services.daemon.logFailure);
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
    client.onNotification(TESTS_RAN, (ran: TestsRan) => this.testsRan.fire(ran));
    await client.start();
    return client;
  }
}
