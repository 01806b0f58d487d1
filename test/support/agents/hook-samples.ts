import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../machine';
import { patchOf } from '../patches';

const FILE = '/workspace/existing.txt';

/** Each with the event of the hook line that brings it. */
function captured(agent) {
  const folder = join(projectRoot, 'test', 'e2e', 'agents', 'fixtures', agent);
  return readdirSync(folder).map((name) => ({
    event: name
      .replace(/^patch\./, '')
      .replace(/^pascal\.P/, 'p')
      .split('.')[0],
    message: JSON.parse(readFileSync(join(folder, name), 'utf8')),
  }));
}

function vscode(tool_name, tool_input, hook_event_name = 'PreToolUse') {
  const common = { timestamp: '2026-01-01T00:00:00Z', session_id: 'chat', cwd: '/workspace' };
  const message = { ...common, hook_event_name, tool_name, tool_input, tool_use_id: 'use' };
  return { event: hook_event_name.replace('P', 'p'), message };
}

function cursor(event, more) {
  const common = { conversation_id: 'chat', cursor_version: '3.0.0', workspace_roots: ['/workspace'] };
  return { event, message: { ...common, hook_event_name: event, ...more } };
}
const cursorTool = (tool_name, tool_input, event = 'preToolUse') =>
  cursor(event, { tool_name, tool_input, tool_use_id: 'use', cwd: '/workspace' });

/** A message of Airlock's own plug-ins about a call. */
export function plugInMessage(cwd, tool, input, id = 'use') {
  const facts = {
    worktree: cwd,
    servers: ['demo'],
    hasFormatters: false,
    commandRules: [{ 'rm *': 'deny' }],
  };
  return {
    conversation: 'chat',
    cwd,
    id,
    tool,
    input,
    readable: ['/home/user/saved'],
    facts,
    result: 'text',
  };
}
const plugIn = (tool, input, event = 'before-tool') => ({
  event,
  message: plugInMessage('/workspace', tool, input),
});

/**
 * Each agent's messages, for a workspace at `/workspace` with the lines `alpha` and `beta` in `existing.txt`.
 * Those of VS Code and Cursor are written from their contracts.
 */
export const SAMPLES = {
  ...Object.fromEntries(['claude-code', 'codex', 'gemini', 'copilot'].map((name) => [name, captured(name)])),
  opencode: [
    plugIn('read', { filePath: FILE }),
    plugIn('edit', { filePath: FILE, oldString: 'alpha', newString: 'gamma', replaceAll: true }),
    plugIn('apply_patch', { patchText: patchOf(`*** Update File: ${FILE}`, '-alpha', '+gamma') }),
    plugIn('grep', { pattern: 'a', path: '/workspace', include: '*.ts' }),
    plugIn('glob', { pattern: '*', path: '/workspace' }, 'after-tool'),
    plugIn('bash', { command: 'ls', workdir: '/workspace', timeout: 1000 }),
    plugIn('task', { prompt: `See @${FILE}`, subagent_type: 'general' }),
    plugIn('demo_echo', { text: 'a' }),
  ],
  pi: [
    plugIn('read', { path: FILE }),
    plugIn('write', { path: FILE, content: 'gamma\n' }),
    plugIn('edit', { path: FILE, edits: [{ oldText: 'alpha', newText: 'gamma' }] }),
    plugIn('grep', { pattern: 'a', path: '/workspace', glob: '*.ts' }),
    plugIn('ls', { path: '/workspace' }, 'after-tool'),
    plugIn('bash', { command: 'ls', timeout: 1 }),
  ],
  vscode: [
    vscode('read_file', { filePath: FILE, startLine: 1, endLine: 2 }),
    vscode('multi_replace_string_in_file', {
      replacements: [{ filePath: FILE, oldString: 'alpha', newString: 'gamma' }],
    }),
    vscode('apply_patch', { input: patchOf(`*** Update File: ${FILE}`, '-alpha', '+gamma') }),
    vscode('grep_search', { query: 'a', includePattern: '**/*.ts' }),
    vscode('run_in_terminal', { command: 'ls', explanation: 'Look', timeout: 1000 }),
    vscode('run_in_terminal', { command: 'ls' }, 'PostToolUse'),
    vscode('mcp_demo_echo', { text: 'a' }),
  ],
  cursor: [
    cursorTool('Read', { file_path: FILE }),
    cursorTool('Write', { file_path: FILE, content: 'gamma\n' }),
    cursorTool('Write', { file_path: FILE, content: 'gamma\n' }, 'postToolUse'),
    cursorTool('Delete', { file_path: FILE }),
    cursorTool('Grep', { pattern: 'a', path: '/workspace', glob: '*.ts' }),
    cursorTool('Shell', { command: 'ls', working_directory: '/workspace' }),
    cursor('beforeReadFile', { file_path: FILE, content: 'alpha\n', attachments: [] }),
    cursor('beforeMCPExecution', { tool_name: 'echo', tool_input: '{"text":"a"}', mcp_server_name: 'demo' }),
  ],
};
