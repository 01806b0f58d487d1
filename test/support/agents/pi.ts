import { needs, testTool } from '../machine';
import { startChatModel } from './chat-model';
import { type Driver, translate } from './driver';

const TOOLS = {
  read: ({ path }) => ({ tool: 'read', input: { path } }),
  search: ({ pattern }) => ({ tool: 'grep', input: { pattern } }),
  write: ({ path, content }) => ({ tool: 'write', input: { path, content } }),
  edit: ({ path, from, to }) => ({ tool: 'edit', input: { path, edits: [{ oldText: from, newText: to }] } }),
  shell: ({ command, timeout }) => ({ tool: 'bash', input: { command, timeout: timeout && timeout / 1000 } }),
};

async function run(world, steps, { args = [] } = {}) {
  const { calls, perStep } = translate(steps, TOOLS);
  const model = await startChatModel(calls);
  const provider = {
    baseUrl: `${model.url}/v1`,
    api: 'openai-completions',
    apiKey: 'made-up-key',
    models: [{ id: 'scripted' }],
  };
  world.write({ '~/.pi/agent/models.json': JSON.stringify({ providers: { test: provider } }) });
  try {
    const flags = ['--model', 'test/scripted', '--tools', 'read,write,edit,bash,grep,find,ls', ...args];
    const env = { PI_OFFLINE: '1', TMPDIR: world.base };
    const result = await world.start(testTool('pi'), [...flags, '-p', 'Do the task'], { env }).done;
    return { ...result, told: perStep(model.told) };
  } finally {
    model.close();
  }
}

export const pi: Driver = {
  name: 'pi',
  settings: '~/.pi/agent/extensions/airlock.js',
  resume: ['--continue'],
  terminal: {
    without: ['-p'],
    clear: '/new',
    // Its turn is over while the review waits, so Esc has nothing to interrupt.
    interrupt: false,
    screens: [['scripted']],
  },
  lacks: ['fetch', 'subagent', 'mcp'],
  needs: () => needs.offline() || needs.file(testTool('pi')) || needs.program('rg'),
  prepare: (world) => world.write({ '~/.pi/agent/settings.json': '{}' }),
  run,
};
