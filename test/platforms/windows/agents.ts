// What each agent does on Windows, as its source or its documentation has it.

const inGroups = (file, event) => ({ file, lineIn: ({ hooks }) => hooks[event][0].hooks[0].command });
const copilotFile = {
  file: '~/.copilot/hooks/airlock.json',
  lineIn: ({ hooks }) => hooks.preToolUse[0].powershell,
};
let calls = 0;
const likeClaudeCode = (cwd, tool_name, tool_input, more?) => ({
  session_id: 'chat',
  cwd,
  hook_event_name: 'PreToolUse',
  tool_name,
  tool_input,
  tool_use_id: `use-${calls++}`,
  ...more,
});
const preToolReply = ({ hookSpecificOutput: reply = {} }) => ({
  decision: reply.permissionDecision,
  told: reply.permissionDecisionReason,
  input: reply.updatedInput,
});
const timestamp = '2026-01-01T00:00:00Z';

/** `command` gives the message for a PowerShell command, and `read` says what the agent makes of a reply. */
export const AGENTS = {
  'claude-code': {
    ...inGroups('~/.claude/settings.json', 'PreToolUse'),
    command: (cwd, command) => likeClaudeCode(cwd, 'PowerShell', { command }),
    read: preToolReply,
  },
  codex: {
    ...inGroups('~/.codex/hooks.json', 'PreToolUse'),
    command: (cwd, command) => likeClaudeCode(cwd, 'Bash', { command }, { turn_id: 'turn' }),
    read: preToolReply,
  },
  gemini: {
    ...inGroups('~/.gemini/settings.json', 'BeforeTool'),
    around: (line) => `${line}; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }`,
    command: (cwd, command) =>
      likeClaudeCode(cwd, 'run_shell_command', { command }, { hook_event_name: 'BeforeTool', timestamp }),
    read: (reply) => ({
      decision: reply.decision,
      told: reply.reason,
      input: reply.hookSpecificOutput?.tool_input,
    }),
  },
  copilot: {
    ...copilotFile,
    command: (cwd, command) => ({
      sessionId: 'chat',
      timestamp: 1,
      cwd,
      toolName: 'powershell',
      toolArgs: { command, description: 'Work' },
    }),
    read: (reply) => ({
      decision: reply.permissionDecision,
      told: reply.permissionDecisionReason,
      input: reply.modifiedArgs,
    }),
  },
  vscode: {
    ...copilotFile,
    command: (cwd, command) => likeClaudeCode(cwd, 'run_in_terminal', { command }, { timestamp }),
    read: preToolReply,
  },
  cursor: {
    file: '~/.cursor/hooks.json',
    lineIn: ({ hooks }) => hooks.preToolUse[0].command,
    around: (line, file) =>
      `$OutputEncoding = [System.Text.Encoding]::UTF8; Get-Content -LiteralPath '${file.replaceAll("'", "''")}' -Raw | & { $input | ${line} }`,
    command: (cwd, command) => ({
      conversation_id: 'chat',
      cursor_version: '3.0.0',
      workspace_roots: [cwd],
      hook_event_name: 'preToolUse',
      tool_name: 'Shell',
      tool_input: { command, working_directory: cwd },
      tool_use_id: `use-${calls++}`,
      cwd,
    }),
    read: (reply) => ({ decision: reply.permission, told: reply.agent_message, input: reply.updated_input }),
  },
};

export const installedLine = (world, name) => AGENTS[name].lineIn(JSON.parse(world.read(AGENTS[name].file)));

/** Runs the agent's installed line as the agent does. `before` is PowerShell that comes first. */
export async function sendHook(world, name, message, before = '') {
  const { around = (line) => line, read } = AGENTS[name];
  const file = `~/message-${calls++}.json`;
  const input = JSON.stringify(message);
  world.write({ [file]: input });
  const script = before + around(installedLine(world, name), world.path(file));
  const result = await world.powerShell(script, { input: name === 'cursor' ? '' : input });
  return { ...result, ...(result.status === 0 && read(JSON.parse(result.stdout.trim() || '{}'))) };
}
