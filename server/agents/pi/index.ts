import type { AgentDefinition } from '../definition';
import { inDraft } from './in-draft';
import { AGENT } from './settings';
import { setup } from './setup';

export const pi: AgentDefinition = {
  name: AGENT,
  title: 'pi',
  program: 'pi',
  commandVariables: ['PI_CODING_AGENT'],
  inDraft,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
