import type { AgentDefinition } from '../definition';
import { AGENT } from './settings';
import { setup } from './setup';

export const claudeCode: AgentDefinition = {
  name: AGENT,
  title: 'Claude Code',
  program: 'claude',
  commandVariables: ['CLAUDECODE'],
  mcpCallIdField: 'claudecode/toolUseId',
  sharesHookFile: true,
  answersShellGuard: true,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
