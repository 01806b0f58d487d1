// The files that configure agents, which the built-in rules protect. This is data of the policy and not of
// `server/agents/`, because it must hold wherever a policy is read, and for agents that Airlock cannot connect.

/** A write to any of these, at any depth, always asks. */
export const AGENT_SETTINGS = [
  '.claude/{settings*.json,hooks}',
  '{.codex,.cursor,.gemini,.windsurf,.copilot,.opencode,.pi}',
  '{opencode.json,opencode.jsonc,.config/opencode}',
  '.github/{hooks,copilot/settings*.json}',
  '.mcp.json',
];

/** Gemini CLI keeps its model's plans and memory among its settings, and these do not ask. */
export const AGENT_NOTES = '~/.gemini/tmp/*/{memory,*/plans}';

/** Agents set the variables that start like this for themselves, so a project seldom needs one. */
export const AGENT_VARIABLES = [
  'ANTHROPIC',
  'CLAUDE',
  'CODEX',
  'GEMINI',
  'COPILOT',
  'CURSOR',
  'OPENCODE',
  'PI_',
];

/** These folders hold settings beside ordinary files. Replacing one with a file or a link always asks. */
export const FOLDERS_WITH_AGENT_SETTINGS = ['.claude', '.github', '.github/copilot'];

/**
 * Each agent that Airlock can connect, with those of its tools that are judged as another action. No `tool` rule ever
 * sees them, and a lint says so. A test holds this to the agents' own tables.
 */
export const AGENT_TOOLS: Record<
  string,
  Partial<Record<'read' | 'write' | 'delete' | 'run' | 'net' | 'delegate', string>>
> = {
  'claude-code': {
    read: 'Read Grep Glob',
    write: 'Write Edit MultiEdit NotebookEdit',
    run: 'Bash Monitor',
    net: 'WebFetch',
    delegate: 'Agent Task',
  },
  codex: { read: 'view_image', write: 'apply_patch', run: 'Bash', delegate: 'spawn_agent' },
  gemini: {
    read: 'read_file read_many_files grep_search search_file_content glob list_directory',
    write: 'write_file replace',
    run: 'run_shell_command',
    net: 'web_fetch',
    delegate: 'invoke_agent',
  },
  copilot: {
    read: 'view show_file grep glob',
    write: 'create edit apply_patch',
    run: 'bash',
    net: 'web_fetch',
    delegate: 'task search_code_subagent execution_subagent',
  },
  opencode: {
    read: 'read grep glob lsp',
    write: 'write edit apply_patch',
    run: 'bash',
    net: 'webfetch',
    delegate: 'task',
  },
  pi: { read: 'read grep find ls', write: 'write edit', run: 'bash' },
  vscode: {
    read: 'read_file view_image list_dir file_search grep_search semantic_search get_errors vscode_listCodeUsages',
    write: 'create_file replace_string_in_file multi_replace_string_in_file apply_patch',
    run: 'run_in_terminal',
    net: 'fetch_webpage open_browser_page navigate_page github_repo github_text_search',
    delegate: 'runSubagent search_subagent explore_subagent execution_subagent',
  },
  cursor: {
    read: 'Read Grep',
    write: 'Write',
    delete: 'Delete',
    run: 'Shell',
    net: 'WebFetch',
    delegate: 'Task',
  },
};
