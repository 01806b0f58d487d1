import { needs, testTool } from '../machine';
import { endedAt, startModel } from '../scripted-model';
import { byName, type Driver, SHORT_TIMEOUT_MS, translate } from './driver';

export const SETTINGS = '~/.gemini/settings.json';
export const MODEL = 'gemini-2.5-pro';

const dialect = {
  read({ contents, tools }) {
    const last = contents.findLastIndex(({ role }) => role === 'model');
    const parts = contents.slice(last + 1).flatMap((content) => content.parts);
    const told = parts.map(
      ({ text, functionResponse }) => text ?? Object.values(functionResponse.response).join('\n'),
    );
    const said = contents[last]?.parts ?? [];
    const id = said.find((part) => part.functionCall)?.functionCall.id ?? endedAt(said.at(-1)?.text);
    return {
      id,
      told: told.join('\n'),
      aside: !tools?.[0]?.functionDeclarations?.length || (last >= 0 && !id),
    };
  },
  reply(_body, { id, tool, input, text, inSubagent }) {
    const answer = inSubagent && { name: 'complete_task', args: { result: { response: text } } };
    const functionCall = id ? { id, name: tool, args: input } : answer;
    const content = { role: 'model', parts: [functionCall ? { functionCall } : { text }] };
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [{ candidates: [{ index: 0, content, finishReason: 'STOP' }], usageMetadata }];
  },
};

const tools = {
  read: ({ path }) => ({ tool: 'read_file', input: { file_path: path } }),
  search: ({ pattern }) => ({ tool: 'grep_search', input: { pattern } }),
  write: ({ path, content }) => ({ tool: 'write_file', input: { file_path: path, content } }),
  edit: ({ path, from, to }) => ({
    tool: 'replace',
    input: { file_path: path, instruction: 'Change it', old_string: from, new_string: to },
  }),
  shell: ({ command }) => ({ tool: 'run_shell_command', input: { command } }),
  fetch: ({ url }) => ({ tool: 'web_fetch', input: { prompt: `Summarise ${url} briefly` } }),
  mcp: ({ server, tool, args }) => ({ tool: `mcp_${server}_${tool}`, input: args }),
  subagent: ({ steps }) => ({
    tool: 'invoke_agent',
    input: { agent_name: 'generalist', prompt: 'Help' },
    steps: translate(steps, tools).calls,
  }),
};

/** A scripted model that speaks the Gemini API. Each step is one call, so `told` is by step. */
export const startGeminiModel = (steps, tls?) => startModel(dialect, translate(steps, tools).calls, tls);

export const gemini: Driver = {
  name: 'gemini',
  settings: SETTINGS,
  resume: ['--resume', 'latest'],
  terminal: { without: ['-p'], screens: [['Type your message']] },
  needs: () => needs.offline() || needs.file(testTool('gemini')),
  prepare(world, ...servers) {
    const settings = {
      security: { auth: { selectedType: 'gemini-api-key' } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      tools: { shell: { inactivityTimeout: SHORT_TIMEOUT_MS / 1000 } },
      mcpServers: byName(servers),
    };
    world.write({
      [SETTINGS]: JSON.stringify(settings),
      '~/.gemini/trustedFolders.json': JSON.stringify({ [world.workspace]: 'TRUST_FOLDER' }),
    });
  },
  /** Without a terminal it cannot ask, so it runs in the mode that never does, unless `yolo` is false. */
  async run(world, steps, { yolo = true, args: more = [] } = {}) {
    const model = await startGeminiModel(steps);
    const servers = steps.some(({ kind }) => kind === 'mcp') ? [] : ['--allowed-mcp-server-names', 'none'];
    const env = {
      GOOGLE_GEMINI_BASE_URL: model.url,
      GEMINI_API_KEY: 'made-up-key',
      // It would start itself a second time, with a larger heap.
      GEMINI_CLI_NO_RELAUNCH: 'true',
      TMPDIR: world.base,
    };
    try {
      const args = ['-p', 'Do the task', '-m', MODEL, ...(yolo ? ['--yolo'] : []), ...more, ...servers];
      return { ...(await world.start(testTool('gemini'), args, { env }).done), told: model.told };
    } finally {
      model.close();
    }
  },
};
