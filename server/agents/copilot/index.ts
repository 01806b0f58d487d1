import type { AgentDefinition } from '../definition';
import { inDraft } from './in-draft';
import { AGENT } from './settings';
import { setup } from './setup';

export const copilot: AgentDefinition = {
  name: AGENT,
  title: 'Copilot CLI',
  program: 'copilot',
  commandVariables: ['COPILOT_CLI'],
  sharesHookFile: true,
  inDraft,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
