// The language server for policy files. After each change it forgets its candidates, reads them again from the editor's
// texts and the disk, and publishes their findings. The features themselves are in `editing/` and `insights.ts`.
import { fileURLToPath } from 'node:url';
import {
  CodeActionKind,
  createConnection,
  type DidChangeWorkspaceFoldersParams,
  LSPErrorCodes,
  type Position,
  ResponseError,
  type ServerCapabilities,
  TextDocuments,
  TextDocumentSyncKind,
} from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { FileWatcher } from '../config/watcher';
import { TRACES_CHANGED } from '../protocol/language';
import { describeError, Refusal } from '../support/errors';
import { findFolders } from '../support/folders';
import { complete } from './editing/completion';
import { Diagnostics } from './diagnostics';
import { fitTo } from './editing/edits';
import { format } from './editing/formatting';
import { hover } from './editing/hover';
import { Insights } from './insights';
import { definition, folds, outline, prepareRename, rename } from './editing/navigation';
import { OpenPolicies, type OpenPolicyFile } from './open-policies';
import { ownRequests } from './requests';
import { Surroundings } from './surroundings';

/** Keystrokes that come faster than this are examined together. */
const PAUSE_MS = 60;

const capabilities: ServerCapabilities = {
  textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: true },
  completionProvider: { triggerCharacters: [' ', '[', '/'] },
  hoverProvider: true,
  codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix] },
  codeLensProvider: {},
  documentSymbolProvider: { label: 'Airlock' },
  definitionProvider: true,
  renameProvider: { prepareProvider: true },
  foldingRangeProvider: true,
  documentFormattingProvider: true,
  workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
};

/** A refusal reaches the person in its own words. */
async function answering<Result>(answer: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await answer();
  } catch (error) {
    throw error instanceof Refusal ? new ResponseError(LSPErrorCodes.RequestFailed, error.message) : error;
  }
}

interface InDocument {
  textDocument: { uri: string };
  position?: Position;
}

const pathsOf = (uris: string[]): string[] =>
  uris.filter((uri) => uri.startsWith('file:')).map((uri) => fileURLToPath(uri));

function serve(): void {
  const connection = createConnection(process.stdin, process.stdout);
  const documents = new TextDocuments(TextDocument);
  const policies = new OpenPolicies(documents, new Surroundings(findFolders()));
  const diagnostics = new Diagnostics(connection, policies);
  const insights = new Insights(policies, refreshLenses);
  const watcher = new FileWatcher(() => policies.haveChangedOnDisk() && changed());
  let canRefreshLenses = false;
  let pause: NodeJS.Timeout | undefined;

  function report(error: unknown): void {
    connection.console.error(describeError(error));
  }

  function refreshLenses(): void {
    if (canRefreshLenses) connection.sendRequest('workspace/codeLens/refresh').catch(report);
  }

  async function examineAll(): Promise<void> {
    watcher.follow(policies.filesRead());
    await diagnostics.publish();
    refreshLenses();
  }

  function changed(): void {
    policies.forget();
    clearTimeout(pause);
    pause = setTimeout(() => void examineAll().catch(report), PAUSE_MS);
  }

  /** Lets a feature work on the text as the validator sees it. */
  function onPage<Params extends InDocument, Result>(
    feature: (page: OpenPolicyFile, offset: number, params: Params) => Result | Promise<Result>,
    isAboutPage = true,
  ): (params: Params) => Promise<Result> {
    return (params) =>
      answering(async () => {
        const { uri } = params.textDocument;
        const [page, text] = [policies.page(uri), policies.textOf(uri)];
        const { line = 0, character = 0 } = params.position ?? {};
        const mark = line === 0 && character > 0 && text.startsWith('\uFEFF') ? 1 : 0;
        const result = await feature(page, page.yaml.offsetAt({ line, character: character - mark }), params);
        return isAboutPage ? fitTo(text, result) : result;
      });
  }

  function inFile<Value>(file: string, value: Value): [string, Value] {
    const uri = policies.uriOf(file);
    return [uri, fitTo(policies.textOf(uri), value)];
  }

  connection.onInitialize(({ capabilities: client, workspaceFolders, rootUri }) => {
    policies.folders = pathsOf(workspaceFolders?.map(({ uri }) => uri) ?? [rootUri ?? '']);
    canRefreshLenses = client.workspace?.codeLens?.refreshSupport === true;
    return { capabilities, serverInfo: { name: 'Airlock', version: AIRLOCK_VERSION } };
  });
  connection.onNotification(
    'workspace/didChangeWorkspaceFolders',
    ({ event }: DidChangeWorkspaceFoldersParams) => {
      const [added = [], removed = []] = [event.added, event.removed].map((folders) =>
        pathsOf(folders.map(({ uri }) => uri)),
      );
      policies.folders = [...policies.folders.filter((folder) => !removed.includes(folder)), ...added];
      changed();
    },
  );
  connection.onNotification(TRACES_CHANGED, refreshLenses);
  documents.onDidChangeContent(changed);
  documents.onDidSave(changed);
  documents.onDidClose(changed);

  connection.onCompletion(
    onPage((page, offset) => ({
      isIncomplete: true,
      items: complete(page, offset, () => insights.history(page.candidate)),
    })),
  );
  connection.onHover(onPage(hover));
  connection.onCodeAction(onPage((page, _, { range }) => diagnostics.quickFixes(page, range)));
  connection.onCodeLens(onPage((page) => insights.lenses(page)));
  connection.onDocumentSymbol(onPage(outline));
  connection.onFoldingRanges(onPage(folds));
  connection.onDocumentFormatting(onPage(({ yaml }) => format(yaml)));
  connection.onPrepareRename(onPage(prepareRename));
  connection.onRenameRequest(
    onPage((page, offset, { newName }) => {
      const changes = [...rename(page, offset, newName)].map(([file, edits]) => inFile(file, edits));
      return { changes: Object.fromEntries(changes) };
    }, false),
  );
  connection.onDefinition(
    onPage((page, offset) => {
      const found = definition(page, offset);
      if (!found) return null;
      const [uri, range] = inFile(found.file, found.range);
      return { uri, range };
    }, false),
  );
  for (const [method, handle] of Object.entries(ownRequests(policies, insights))) {
    connection.onRequest(method, (params: unknown) => answering<unknown>(() => handle(params)));
  }

  documents.listen(connection);
  connection.listen();
}

serve();
