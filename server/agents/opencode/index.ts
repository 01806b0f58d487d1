import type { AgentDefinition } from '../definition';
import { inDraft } from './in-draft';
import { AGENT } from './settings';
import { setup } from './setup';

export const opencode: AgentDefinition = {
  name: AGENT,
  title: 'OpenCode',
  program: 'opencode',
  commandVariables: ['OPENCODE'],
  inDraft,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
