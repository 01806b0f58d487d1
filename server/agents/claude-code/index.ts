import type { AgentDefinition } from '../definition';
import { inDraft } from './in-draft';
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
  inDraft,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
