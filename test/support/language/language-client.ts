import { spawn } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from 'vscode-jsonrpc/node';
import { airlockBin } from '../world';

/** `airlock lsp --stdio` in a world, spoken to as an editor would. Files are named as the world names them. */
export async function startLanguageServer(world) {
  const child = spawn(process.execPath, [airlockBin, 'lsp', '--stdio'], { cwd: world.base, env: world.env });
  const exited = new Promise((resolve) => child.on('exit', resolve));
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  const uriOf = (name) => pathToFileURL(world.path(name)).href;
  const [published, versions] = [new Map(), new Map()];
  const heard = { logs: [], tests: new Map(), refreshes: 0 };
  let waiting = () => {};
  connection.onNotification('textDocument/publishDiagnostics', (params) => {
    published.set(params.uri, params);
    waiting();
  });
  connection.onNotification('airlock/testsRan', ({ uri, tests }) => void heard.tests.set(uri, tests));
  connection.onNotification('window/logMessage', ({ message }) => void heard.logs.push(message));
  connection.onRequest('workspace/codeLens/refresh', () => {
    heard.refreshes++;
  });
  connection.listen();
  await connection.sendRequest('initialize', {
    processId: process.pid,
    workspaceFolders: [{ uri: uriOf('.'), name: 'work' }],
    capabilities: { workspace: { codeLens: { refreshSupport: true } } },
  });
  await connection.sendNotification('initialized', {});

  const server = {
    uriOf,
    heard,
    diagnostics: (name) => published.get(uriOf(name))?.diagnostics,
    /** Opens a document, or replaces its text, without waiting for what that brings. */
    async put(name, text = world.read(name)) {
      const version = (versions.get(name) ?? 0) + 1;
      versions.set(name, version);
      const textDocument = { uri: uriOf(name), version };
      await (version === 1
        ? connection.sendNotification('textDocument/didOpen', {
            textDocument: { ...textDocument, languageId: 'yaml', text },
          })
        : connection.sendNotification('textDocument/didChange', {
            textDocument,
            contentChanges: [{ text }],
          }));
    },
    /** As `put`, and gives the diagnostics of that text. */
    async type(name, text?) {
      await server.put(name, text);
      while (published.get(uriOf(name))?.version !== versions.get(name))
        await new Promise((resolve) => (waiting = resolve));
      return server.diagnostics(name);
    },
    close(name) {
      versions.delete(name);
      return connection.sendNotification('textDocument/didClose', { textDocument: { uri: uriOf(name) } });
    },
    ask: (feature, name, params = {}) =>
      connection.sendRequest(`textDocument/${feature}`, { textDocument: { uri: uriOf(name) }, ...params }),
    askOwn: (method, name, params = {}) =>
      connection.sendRequest(`airlock/${method}`, { uri: uriOf(name), ...params }),
    lensTitles: async (name) => (await server.ask('codeLens', name)).map(({ command }) => command.title),
    /** It must end cleanly, with no error logged. */
    async stop() {
      await connection.sendRequest('shutdown');
      await connection.sendNotification('exit');
      expect([await exited, heard.logs]).toEqual([0, []]);
      connection.dispose();
    },
  };
  return server;
}
