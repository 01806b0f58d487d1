import type { AgentDefinition } from '../definition';
import { AGENT } from './settings';
import { setup } from './setup';

export const cursor: AgentDefinition = {
  name: AGENT,
  title: 'Cursor (untested)',
  commandVariables: ['CURSOR_AGENT'],
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
