// Gives VS Code's chat a model that a test scripts, and lets that test start a chat. No sign-in is needed for either.
const { createServer } = require('node:http');
const { json } = require('node:stream/consumers');
const { setTimeout: delay } = require('node:timers/promises');
const vscode = require('vscode');

const MODEL = {
  id: 'scripted',
  name: 'Scripted',
  family: 'scripted',
  version: '1',
  maxInputTokens: 1_000_000,
  maxOutputTokens: 10_000,
  isUserSelectable: true,
  capabilities: { toolCalling: true, imageInput: true },
};
let modelUrl;

const textOf = (part) =>
  Array.isArray(part.content) ? part.content.map(textOf).join('\n') : (part.value ?? '');

const provider = {
  provideLanguageModelChatInformation: () => [MODEL],
  provideTokenCount: () => Promise.resolve(1),
  async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress) {
    const body = JSON.stringify({
      tools: tools.map(({ name }) => name),
      messages: messages.map((message) => ({
        isOwn: message.role === vscode.LanguageModelChatMessageRole.Assistant,
        id: message.content.find((part) => part instanceof vscode.LanguageModelToolCallPart)?.callId,
        text: textOf(message),
      })),
    });
    const event = await (await fetch(modelUrl, { method: 'POST', body })).text();
    const { id, tool, input, text } = JSON.parse(event.replace('data: ', ''));
    progress.report(
      id ? new vscode.LanguageModelToolCallPart(id, tool, input) : new vscode.LanguageModelTextPart(text),
    );
  },
};

const requests = {
  /** The bundled agent stays off for someone who has never signed in, until this setting changes. */
  async enable() {
    for (const value of [true, false])
      await vscode.workspace.getConfiguration().update('chat.disableAIFeatures', value, true);
  },
  isEnabled: () => vscode.extensions.getExtension('GitHub.copilot-chat')?.isActive === true,
  /** Opens a file that has a problem, and waits until that is known. */
  async open(path) {
    const uri = vscode.Uri.file(path);
    await vscode.window.showTextDocument(uri, { preview: false });
    while (vscode.languages.getDiagnostics(uri).length === 0) await delay(100);
  },
  /** Gives its result when the turn has ended, or when VS Code asks the person something. */
  async chat(url, query) {
    modelUrl = url;
    await vscode.lm.selectChatModels({ vendor: 'scripted' });
    await vscode.commands.executeCommand('workbench.action.chat.newChat');
    const modelSelector = { vendor: 'scripted', id: MODEL.id };
    const options = { query, mode: 'agent', modelSelector, blockOnResponse: true };
    const result = await vscode.commands.executeCommand('workbench.action.chat.open', options);
    return { error: result?.errorDetails, asks: result?.type && result };
  },
};

exports.activate = (context) => {
  const server = createServer((request, response) => {
    json(request)
      .then(([name, ...words]) => requests[name](...words))
      .then(
        (result) => response.end(JSON.stringify({ result })),
        (error) => response.end(JSON.stringify({ error: String(error) })),
      );
  }).listen(process.env.SCRIPTED_CHAT_SOCKET);
  context.subscriptions.push(vscode.lm.registerLanguageModelChatProvider('scripted', provider), {
    dispose: () => server.unref(),
  });
};
