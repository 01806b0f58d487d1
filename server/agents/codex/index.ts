import type { AgentDefinition } from '../definition';
import { inDraft } from './in-draft';
import { AGENT, THREAD_VARIABLE } from './settings';
import { setup } from './setup';

export const codex: AgentDefinition = {
  name: AGENT,
  title: 'Codex CLI',
  program: 'codex',
  commandVariables: ['CODEX_SANDBOX', THREAD_VARIABLE],
  mcpCallIdField: 'callId',
  inDraft,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
