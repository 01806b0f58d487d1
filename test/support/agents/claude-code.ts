import { claudeCodeNeeds, runClaudeCode } from '../claude-code';
import { byName, type Driver, translate } from './driver';

function toolsFor(world) {
  const read = ({ path }) => ({ tool: 'Read', input: { file_path: world.path(path) } });
  const tools = {
    read,
    search: ({ pattern }) => ({ tool: 'Grep', input: { pattern, output_mode: 'content' } }),
    // Its tools change only a file that it has read.
    write: ({ path, content }) => [
      ...(world.exists(path) ? [read({ path })] : []),
      { tool: 'Write', input: { file_path: world.path(path), content } },
    ],
    edit: ({ path, from, to }) => [
      read({ path }),
      { tool: 'Edit', input: { file_path: world.path(path), old_string: from, new_string: to } },
    ],
    shell: ({ command, timeout }) => ({ tool: 'Bash', input: { command, timeout } }),
    fetch: ({ url }) => ({ tool: 'WebFetch', input: { url, prompt: 'Summarise it' } }),
    mcp: ({ server, tool, args }) => ({ tool: `mcp__${server}__${tool}`, input: args }),
    subagent: ({ steps }) => ({
      tool: 'Agent',
      input: {
        description: 'Help',
        prompt: 'Help',
        subagent_type: 'general-purpose',
        run_in_background: false,
      },
      steps: translate(steps, tools).calls,
    }),
  };
  return tools;
}

export const claudeCode: Driver = {
  name: 'claude-code',
  settings: '~/.claude/settings.json',
  resume: ['--continue'],
  terminal: {
    prepare: (world) =>
      world.write({
        '~/.claude.json': JSON.stringify({
          hasCompletedOnboarding: true,
          customApiKeyResponses: { approved: ['made-up-key'] },
          projects: { [world.workspace]: { hasTrustDialogAccepted: true } },
        }),
      }),
    without: ['-p'],
    screens: [['for shortcuts']],
  },
  needs: claudeCodeNeeds,
  prepare: (world, ...servers) =>
    world.write({ '~/mcp.json': JSON.stringify({ mcpServers: byName(servers) }) }),
  async run(world, steps, { permissive, args: more = [] } = {}) {
    const { calls, perStep } = translate(steps, toolsFor(world));
    const args = [
      ...more,
      '--tools',
      'Read,Write,Edit,NotebookEdit,Grep,Glob,Bash,WebFetch,Agent,Skill',
      ...(steps.some(({ kind }) => kind === 'mcp') ? ['--mcp-config', world.path('~/mcp.json')] : []),
    ];
    const env = { MCP_CONNECTION_NONBLOCKING: 'false' };
    const result = await runClaudeCode(world, calls, {
      mode: permissive ? 'acceptEdits' : 'default',
      args,
      env,
    });
    return { ...result, told: perStep(result.told) };
  },
};
