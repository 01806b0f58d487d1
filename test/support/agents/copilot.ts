import { join } from 'node:path';
import { needs, projectRoot, testTool } from '../machine';
import { startChatModel } from './chat-model';
import { byName, type Driver, translate } from './driver';
import { startResponsesModel } from './responses-model';

export function toolsFor(world) {
  const edit = ({ path, from, to }) => ({
    tool: 'edit',
    input: { path: world.path(path), old_str: from, new_str: to },
  });
  const tools = {
    read: ({ path }) => ({ tool: 'view', input: { path: world.path(path) } }),
    search: ({ pattern }) => ({ tool: 'grep', input: { pattern, output_mode: 'content' } }),
    write: ({ path, content }) =>
      world.exists(path)
        ? edit({ path, from: '', to: content })
        : { tool: 'create', input: { path: world.path(path), file_text: content } },
    edit,
    shell: ({ command, timeout }) => ({
      tool: 'bash',
      input: { command, description: 'Run it', initial_wait: timeout && timeout / 1000 },
    }),
    mcp: ({ server, tool, args }) => ({ tool: `${server}-${tool}`, input: args }),
    subagent: ({ steps }) => ({
      tool: 'task',
      input: {
        name: 'help',
        description: 'Help',
        prompt: 'Help',
        agent_type: 'general-purpose',
        mode: 'sync',
      },
      steps: translate(steps, tools).calls,
    }),
  };
  return tools;
}

/** With `patches`, the model is one that Copilot gives `apply_patch` in place of `create` and `edit`. */
async function run(world, steps, { permissive = false, patches = false, args = [], env = {} } = {}) {
  const { calls, perStep } = translate(steps, toolsFor(world));
  const model = await (patches ? startResponsesModel(calls) : startChatModel(calls));
  try {
    const flags = ['-p', 'Do the task', ...(permissive ? ['--allow-all-tools'] : []), ...args];
    const result = await world.start(testTool('copilot'), flags, {
      env: {
        COPILOT_OFFLINE: 'true',
        COPILOT_AUTO_UPDATE: 'false',
        COPILOT_PROVIDER_BASE_URL: `${model.url}/v1`,
        COPILOT_PROVIDER_API_KEY: 'made-up-key',
        COPILOT_MODEL: patches ? 'gpt-5.4' : 'scripted',
        ...(patches && { COPILOT_PROVIDER_WIRE_API: 'responses' }),
        // It unpacks itself there, which takes seconds.
        COPILOT_CACHE_HOME: join(projectRoot, 'node_modules', '.cache', 'copilot'),
        TMPDIR: world.base,
        ...env,
      },
    }).done;
    return { ...result, told: perStep(model.told) };
  } finally {
    model.close();
  }
}

export const copilot: Driver = {
  name: 'copilot',
  settings: '~/.copilot/hooks/airlock.json',
  resume: ['--continue'],
  terminal: {
    without: ['-p'],
    interrupt: ['C-c', /\? help/],
    screens: [[/trust/i, 'Enter'], ['commands']],
  },
  lacks: ['fetch'],
  needs: () => needs.offline() || needs.file(testTool('copilot')),
  prepare: (world, ...servers) =>
    world.write({
      '~/.copilot/mcp-config.json': JSON.stringify({ mcpServers: byName(servers, { tools: ['*'] }) }),
    }),
  run,
};
