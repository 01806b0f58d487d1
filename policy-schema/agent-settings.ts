// The files that configure agents, which the built-in rules protect. This is data of the policy and not of
// `server/agents/`, because it must hold wherever a policy is read, and for agents that Airlock cannot connect.

/** A write to any of these, at any depth, always asks. */
export const AGENT_SETTINGS = [
  '.claude/{settings*.json,hooks}',
  '{.codex,.cursor,.gemini,.windsurf,.copilot}',
  '.github/{hooks,copilot/settings*.json}',
  '.mcp.json',
];

/** Gemini CLI keeps its model's plans and memory among its settings, and these do not ask. */
export const AGENT_NOTES = '~/.gemini/tmp/*/{memory,*/plans}';

/** Agents set the variables that start like this for themselves, so a project seldom needs one. */
export const AGENT_VARIABLES = ['ANTHROPIC', 'CLAUDE', 'CODEX', 'GEMINI', 'COPILOT', 'CURSOR'];

/** These folders hold settings beside ordinary files. Replacing one with a file or a link always asks. */
export const FOLDERS_WITH_AGENT_SETTINGS = ['.claude', '.github', '.github/copilot'];
