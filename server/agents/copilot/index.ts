import type { AgentDefinition } from '../definition';
import { AGENT } from './settings';
import { setup } from './setup';

export const copilot: AgentDefinition = {
  name: AGENT,
  title: 'Copilot CLI',
  program: 'copilot',
  commandVariables: ['COPILOT_CLI'],
  sharesHookFile: true,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
