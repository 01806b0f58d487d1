import { readFileSync, statSync } from 'node:fs';
import * as vscode from 'vscode';
import type { Finding } from '../../server/protocol/decision';
import type { TestResult } from '../../server/protocol/language';
import { describeError, unlessMissing } from '../../server/support/errors';
import { visible, withQuotes } from '../../server/support/text';
import type { Services } from '../state/services';
import { plainLabel } from '../text/escape';
import type { LanguageConnection } from './language-connection';

export const toRange = ({ start, end }: Finding['range']): vscode.Range =>
  new vscode.Range(start.line, start.character, end.line, end.character);

const childrenOf = (items: vscode.TestItemCollection): vscode.TestItem[] =>
  [...items].map(([, item]) => item);

/** Guesses from the text, so that the language server is not started in a window that has no use for it. */
function mayContainTests({ fsPath }: vscode.Uri): boolean {
  const stats = unlessMissing(() => statSync(fsPath));
  return !!stats?.isFile() && stats.size <= 2 ** 20 && /\btests["']?\s*:/.test(readFileSync(fsPath, 'utf8'));
}

/** Shows the tests of policies in the Testing view, which stays hidden until there is a test. */
export class PolicyTests implements vscode.Disposable {
  private createdController: vscode.TestController | undefined;
  /** This holds each file's last results, to tell whether an edit changed any of them. */
  private readonly outcomes = new Map<string, string>();
  private readonly listeners: vscode.Disposable[];

  constructor(
    { workspaces, daemon }: Services,
    private readonly languageServer: LanguageConnection,
  ) {
    this.listeners = [
      languageServer.onDidRunTests(({ uri, tests }) => this.show(vscode.Uri.parse(uri), tests)),
      workspaces.onDidChange(() => {
        if (languageServer.policyFiles.some(mayContainTests)) this.controller();
        if (this.createdController && languageServer.isStarted) this.discover().catch(daemon.logFailure);
      }),
    ];
  }

  dispose(): void {
    for (const listener of this.listeners) listener.dispose();
    this.createdController?.dispose();
  }

  private controller(): vscode.TestController {
    if (this.createdController) return this.createdController;
    const controller = (this.createdController = vscode.tests.createTestController(
      'airlock',
      'Airlock policies',
    ));
    controller.resolveHandler = controller.refreshHandler = () => this.discover();
    controller.createRunProfile('Run', vscode.TestRunProfileKind.Run, (request) => this.run(request), true);
    return controller;
  }

  private async discover(): Promise<void> {
    const { items } = this.controller();
    for (const { id, uri } of childrenOf(items))
      if (uri && !unlessMissing(() => statSync(uri.fsPath))) items.delete(id);
    for (const uri of this.languageServer.policyFiles) {
      const tests = await this.languageServer.request('airlock/tests', { uri: uri.toString() });
      if (tests) this.show(uri, tests);
    }
  }

  /** Results that came with an edit count as a run, where they differ from the last. */
  private show(uri: vscode.Uri, tests: TestResult[]): void {
    const before = this.outcomes.get(uri.toString());
    const items = this.list(uri, tests);
    if (items.length === 0 || before === this.outcomes.get(uri.toString())) return;
    const run = this.controller().createTestRun(
      new vscode.TestRunRequest(items, [], undefined, false, true),
      'Policy tests',
      false,
    );
    for (const [index, item] of items.entries()) record(run, item, tests[index]);
    run.end();
  }

  private list(uri: vscode.Uri, tests: TestResult[]): vscode.TestItem[] {
    const id = uri.toString();
    this.outcomes.set(
      id,
      JSON.stringify(tests.map(({ name, passed, effect, rule }) => [name, passed, effect, rule])),
    );
    if (tests.length === 0) {
      this.createdController?.items.delete(id);
      return [];
    }
    const controller = this.controller();
    const file =
      controller.items.get(id) ??
      controller.createTestItem(id, plainLabel(vscode.workspace.asRelativePath(uri)), uri);
    controller.items.add(file);
    const items = tests.map(({ name, range }, index) => {
      const item = file.children.get(String(index)) ?? controller.createTestItem(String(index), '', uri);
      return Object.assign(item, { label: plainLabel(name), range: toRange(range) });
    });
    file.children.replace(items);
    return items;
  }

  private async run(request: vscode.TestRunRequest): Promise<void> {
    const controller = this.controller();
    const chosen = request.include ?? childrenOf(controller.items);
    const isIn = (list: readonly vscode.TestItem[] | undefined, item: vscode.TestItem): boolean =>
      !!list?.some((each) => each === item || each === item.parent);
    const run = controller.createTestRun(request);
    for (const file of new Set(chosen.map((item) => item.parent ?? item))) {
      try {
        const tests = await this.languageServer.request('airlock/tests', { uri: file.id });
        if (!tests) throw new Error('The policy has errors, so its tests cannot run.');
        for (const [index, item] of this.list(vscode.Uri.parse(file.id), tests).entries()) {
          if (isIn(chosen, item) && !isIn(request.exclude, item)) record(run, item, tests[index]);
        }
      } catch (error) {
        const message = new vscode.TestMessage(visible(withQuotes(describeError(error))));
        for (const item of childrenOf(file.children)) if (isIn(chosen, item)) run.errored(item, message);
      }
    }
    run.end();
  }
}

function record(run: vscode.TestRun, item: vscode.TestItem, result: TestResult | undefined): void {
  if (result?.passed) run.passed(item);
  else run.failed(item, new vscode.TestMessage(visible(withQuotes(result?.message ?? ''))));
}
