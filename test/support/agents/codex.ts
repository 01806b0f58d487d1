import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { stringify } from 'smol-toml';
import { expect } from 'vitest';
import { needs, testTool } from '../machine';
import { patchOf } from '../patches';
import { byName, type Driver, translate } from './driver';
import { startResponsesModel } from './responses-model';

export const CONFIG = '~/.codex/config.toml';
const SUBTASK = 'help-with-a-part';

/** Types into the command that Codex last said was still running, and waits for its output. */
export const typing = (chars, wait = 30_000) => ({
  tool: 'write_stdin',
  input: (told) => ({
    session_id: Number([...told.join('\n').matchAll(/running with session ID (\d+)/g)].at(-1)?.[1]),
    chars,
    yield_time_ms: wait,
  }),
});

function toolsFor(subtasks) {
  const exec = (cmd, wait = 30_000) => ({ tool: 'exec_command', input: { cmd, yield_time_ms: wait } });
  const patch = (...lines) => ({ tool: 'apply_patch', input: patchOf(...lines) });
  const tools = {
    read: ({ path }) => exec(`cat ${path}`),
    search: ({ pattern }) => exec(`grep -rn ${pattern} .`),
    write: ({ path, content }) => patch(`*** Add File: ${path}`, content.trimEnd().replace(/^/gm, '+')),
    edit: ({ path, from, to }) => patch(`*** Update File: ${path}`, '@@', `-${from}`, `+${to}`),
    shell: ({ command, timeout }) => [exec(command, timeout), ...(timeout ? [typing('')] : [])],
    mcp: ({ server, tool, args }) => ({
      tool: tool.replaceAll('-', '_'),
      namespace: `mcp__${server.replaceAll('-', '_')}`,
      input: args,
    }),
    subagent({ steps }) {
      subtasks[SUBTASK] = translate(steps, tools).calls;
      const namespace = 'multi_agent_v1';
      const targets = (told) => [/"agent_id":"(.+?)"/.exec(told.at(-1))?.[1]];
      return [
        { tool: 'spawn_agent', namespace, input: { message: SUBTASK } },
        { tool: 'wait_agent', namespace, input: (told) => ({ targets: targets(told) }) },
      ];
    },
  };
  return tools;
}

/** The settings, each for `-c`, that have Codex talk to a scripted model. */
export const providerSettings = (model) => [
  'model_provider="scripted"',
  `model_providers.scripted={name="scripted",base_url="${model.url}/v1",env_key="MADE_UP_KEY",wire_api="responses"}`,
];

/** Trusts every hook, as a user does with `/hooks`: by the keys and hashes that Codex itself gives. */
async function trustHooks(world) {
  const { child, done } = world.start(testTool('codex'), ['app-server'], { input: null });
  const requests = [
    { id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } },
    { method: 'initialized' },
    { id: 2, method: 'hooks/list', params: { cwds: [world.workspace] } },
  ];
  child.stdin.write(requests.map((request) => `${JSON.stringify(request)}\n`).join(''));
  createInterface(child.stdout).on('line', (line) => {
    const { id, result } = JSON.parse(line);
    if (id !== 2) return;
    const state = result.data[0].hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]);
    appendFileSync(world.path(CONFIG), `\n${stringify({ hooks: { state: Object.fromEntries(state) } })}\n`);
    child.stdin.end();
  });
  const { stderr } = await done;
  expect(world.read(CONFIG), stderr).toContain('trusted_hash');
}

export const codex: Driver = {
  name: 'codex',
  settings: '~/.codex/hooks.json',
  resume: ['resume', '--last'],
  terminal: {
    prepare: (world) =>
      appendFileSync(world.path(CONFIG), `[projects."${world.workspace}"]\ntrust_level = "trusted"\n`),
    without: ['exec'],
    // Codex takes keys that arrive together for a paste, in which Enter only starts a new line.
    with: ['-c', 'disable_paste_burst=true'],
    screens: [['2. Use existing model', 'Down', 'Enter'], ['Ask Codex to do anything']],
  },
  lacks: ['fetch'],
  needs: () => needs.offline() || needs.file(testTool('codex')),
  prepare(world, ...servers) {
    const settings = {
      check_for_update_on_startup: false,
      allow_login_shell: false,
      analytics: { enabled: false },
      features: { plugins: false, apps: false, daemon_auto_start: false, daemon_updates: false },
      // The world lies in /tmp, and Airlock's state must be as read-only to Codex's sandbox as it is for a user.
      sandbox_workspace_write: { exclude_slash_tmp: true },
      mcp_servers: byName(servers, { enabled: false }),
    };
    world.write({ [CONFIG]: `${stringify(settings)}\n` });
  },
  afterInit: trustHooks,
  async run(world, steps, options = {}) {
    const { sandbox = 'workspace-write', model: name = 'gpt-5.5', env = {} } = options;
    const subtasks = {};
    const { calls, perStep } = translate(steps, toolsFor(subtasks));
    const model = await startResponsesModel(calls, subtasks);
    const settings = [
      ...providerSettings(model),
      ...steps.flatMap((step) =>
        step.kind === 'mcp'
          ? ['enabled', 'required'].map((key) => `mcp_servers.${step.server}.${key}=true`)
          : [],
      ),
    ];
    try {
      const args = [
        'exec',
        '-s',
        sandbox,
        '-m',
        name,
        ...settings.flatMap((one) => ['-c', one]),
        ...(options.args ?? []),
        'Do the task',
      ];
      const result = await world.start(testTool('codex'), args, { env: { MADE_UP_KEY: 'made-up', ...env } })
        .done;
      return { ...result, told: perStep(model.told) };
    } finally {
      model.close();
    }
  },
};
