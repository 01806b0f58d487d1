import { statSync } from 'node:fs';
import { byName, type Driver, translate } from '../../support/agents/driver';
import { endedAt, startModel } from '../../support/scripted-model';
import { chatNeeds, type useChatWindow } from './chat-window';

const HOOK_FILE = '~/.copilot/hooks/airlock.json';

/** How the two MCP servers of the suite introduce themselves, which is what VS Code names their tools by. */
const PREFIXES = { demo: 'mcp_everything_re_', 'my-notes': 'mcp_notes_' };

function toolsFor(world) {
  const tools = {
    read: ({ path }) => ({
      tool: 'read_file',
      input: { filePath: world.path(path), startLine: 1, endLine: 500 },
    }),
    search: ({ pattern }) => ({ tool: 'grep_search', input: { query: pattern, isRegexp: false } }),
    write: ({ path, content }) => ({ tool: 'create_file', input: { filePath: world.path(path), content } }),
    edit: ({ path, from, to }) => ({
      tool: 'replace_string_in_file',
      input: { filePath: world.path(path), oldString: from, newString: to },
    }),
    shell: ({ command, timeout }) => ({
      tool: 'run_in_terminal',
      input: { command, explanation: 'Run it', goal: 'Do the task', mode: 'sync', timeout },
    }),
    mcp: ({ server, tool, args }) => ({ tool: `${PREFIXES[server]}${tool}`, input: args }),
    subagent: ({ steps }) => ({
      tool: 'runSubagent',
      input: { prompt: 'Help', description: 'Help' },
      steps: translate(steps, tools).calls,
    }),
  };
  return tools;
}

/** What `scripted-chat` sends and takes. `offered` gathers the names of the tools that the model is given. */
const dialectFor = (offered) => ({
  read({ messages, tools }) {
    for (const name of tools) offered.add(name);
    const idOf = ({ isOwn, id, text }) => id?.split('__vscode')[0] ?? (isOwn ? endedAt(text) : undefined);
    const last = messages.findLastIndex(idOf);
    const told = messages.slice(last + 1).map(({ text }) => text);
    return {
      id: last < 0 ? undefined : idOf(messages[last]),
      told: told.join('\n'),
      aside: tools.length === 0,
    };
  },
  reply: (_body, answer) => [answer],
});

/** Drives the "Local" agent of VS Code's chat. */
export function localAgent(window: ReturnType<typeof useChatWindow>): Driver {
  const shown = new WeakMap();

  /** VS Code notices a change to the hooks at a time of its own, so the window is loaded again after one. */
  async function showAsItIs(world, settings) {
    const hooks = statSync(world.path(HOOK_FILE), { throwIfNoEntry: false })?.mtimeMs;
    const state = JSON.stringify([hooks, settings]);
    if (shown.get(world) !== state) await window.show(world, settings);
    shown.set(world, state);
  }

  return {
    name: 'vscode',
    settings: HOOK_FILE,
    // Only desktop VS Code has a tool that fetches.
    lacks: ['fetch'],
    resendsEdited: true,
    shortTimeout: 10_000,
    needs: chatNeeds,
    useWorld: window.useWorld,
    prepare: (world, ...servers) =>
      world.write({ '.vscode/mcp.json': JSON.stringify({ servers: byName(servers, { type: 'stdio' }) }) }),
    async run(world, steps, { permissive = false, settings = {} } = {}) {
      const allowing = {
        'chat.tools.terminal.autoApprove': { '/.*/': true },
        'chat.permissions.default': 'autoApprove',
      };
      await showAsItIs(world, { ...(permissive && allowing), ...settings });
      const { calls, perStep } = translate(steps, toolsFor(world));
      const offered = new Set();
      const model = await startModel(dialectFor(offered), calls);
      try {
        const result = await window.ask('chat', model.url, 'Do the task');
        return { ...result, offered: [...offered], told: perStep(model.told) };
      } finally {
        model.close();
      }
    },
  };
}
