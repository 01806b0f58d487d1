import { join } from 'node:path';
import type { Folders } from '../support/folders';

/** A file in which an agent keeps its MCP servers. */
export interface ServerSettings {
  agent: string;
  path: string;
  /** The keys that lead to each table of servers. */
  tables: string[][];
}

function editorFolder(home: string): string {
  if (process.platform === 'darwin') return join(home, 'Library', 'Application Support');
  return (
    (process.platform === 'win32' ? process.env.APPDATA : process.env.XDG_CONFIG_HOME) ||
    join(home, '.config')
  );
}

/** The user's own files, and those of one workspace. */
export function serverSettings({ home }: Folders, root: string): ServerSettings[] {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME, GEMINI_CLI_HOME, COPILOT_HOME } = process.env;
  const files = (agent: string, table: string, paths: string[]): ServerSettings[] =>
    paths.map((path) => ({ agent, path, tables: [[table]] }));
  return [
    {
      agent: 'claude-code',
      path: join(CLAUDE_CONFIG_DIR || home, '.claude.json'),
      tables: [['mcpServers'], ['projects', root, 'mcpServers']],
    },
    ...files('claude-code', 'mcpServers', [join(root, '.mcp.json')]),
    ...files(
      'codex',
      'mcp_servers',
      [CODEX_HOME || join(home, '.codex'), join(root, '.codex')].map((folder) => join(folder, 'config.toml')),
    ),
    ...files(
      'gemini',
      'mcpServers',
      [GEMINI_CLI_HOME || home, root].map((folder) => join(folder, '.gemini', 'settings.json')),
    ),
    ...files('copilot', 'mcpServers', [join(COPILOT_HOME || join(home, '.copilot'), 'mcp-config.json')]),
    ...files('vscode', 'servers', [
      join(editorFolder(home), 'Code', 'User', 'mcp.json'),
      join(root, '.vscode', 'mcp.json'),
    ]),
    ...files(
      'cursor',
      'mcpServers',
      [home, root].map((folder) => join(folder, '.cursor', 'mcp.json')),
    ),
  ];
}
