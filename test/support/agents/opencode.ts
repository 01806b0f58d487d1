import { needs, testTool } from '../machine';
import { startChatModel } from './chat-model';
import { type Driver, translate } from './driver';

export const OPENCODE_SETTINGS = '~/.config/opencode/opencode.json';

function toolsFor(world) {
  const tools = {
    read: ({ path }) => ({ tool: 'read', input: { filePath: world.path(path) } }),
    search: ({ pattern }) => ({ tool: 'grep', input: { pattern } }),
    write: ({ path, content }) => ({ tool: 'write', input: { filePath: world.path(path), content } }),
    edit: ({ path, from, to }) => ({
      tool: 'edit',
      input: { filePath: world.path(path), oldString: from, newString: to },
    }),
    shell: ({ command, timeout }) => ({ tool: 'bash', input: { command, timeout } }),
    fetch: ({ url }) => ({ tool: 'webfetch', input: { url } }),
    mcp: ({ server, tool, args }) => ({ tool: `${server}_${tool}`, input: args }),
    // `resumes` gives the session that the task is to go on in.
    subagent: ({ steps, prompt = 'Help', resumes }) => ({
      tool: 'task',
      input: (told) => ({ description: 'Help', prompt, subagent_type: 'general', task_id: resumes?.(told) }),
      steps: translate(steps, tools).calls,
    }),
  };
  return tools;
}

/** With `patches`, the model is one that OpenCode gives `apply_patch` in place of `write` and `edit`. */
async function run(world, steps, { patches = false, args = [], settings = {} } = {}) {
  const { calls, perStep } = translate(steps, toolsFor(world));
  const model = await startChatModel(calls);
  const name = patches ? 'gpt-scripted' : 'scripted';
  const provider = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: `${model.url}/v1`, apiKey: 'made-up-key' },
    models: { [name]: {} },
  };
  try {
    // It would put a word with spaces in quotes.
    const result = await world.start(testTool('opencode'), ['run', ...args, 'Do', 'the', 'task'], {
      env: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify({
          provider: { test: provider },
          model: `test/${name}`,
          ...settings,
        }),
        OPENCODE_DISABLE_AUTOUPDATE: '1',
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        PWD: world.workspace,
        TMPDIR: world.base,
      },
    }).done;
    return { ...result, told: perStep(model.told), bodies: model.requests.map(({ body }) => body) };
  } finally {
    model.close();
  }
}

function prepare(world, ...servers) {
  const mcp = servers.map(({ name, command, args }) => [
    name,
    { type: 'local', command: [command, ...args] },
  ]);
  const dependencies = { '@opencode-ai/plugin': '*' };
  world.write({
    [OPENCODE_SETTINGS]: JSON.stringify({ mcp: Object.fromEntries(mcp) }),
    // Before it loads any plug-in, it downloads this package, unless that seems to be there.
    '~/.config/opencode/package-lock.json': JSON.stringify({ packages: { '': { dependencies } } }),
    '~/.config/opencode/node_modules/.keep': '',
  });
}

export const opencode: Driver = {
  name: 'opencode',
  settings: '~/.config/opencode/plugins/airlock.js',
  resume: ['--continue'],
  terminal: {
    without: ['run', 'Do', 'the', 'task'],
    clear: '/new',
    // Its turn is over while the review waits, so Esc has nothing to interrupt.
    interrupt: false,
    screens: [['Ask anything']],
  },
  needs: () => needs.offline() || needs.file(testTool('opencode')) || needs.program('rg'),
  prepare,
  run,
};
