import type { AgentDefinition } from '../definition';
import { inDraft } from './in-draft';
import { AGENT } from './settings';
import { setup } from './setup';
import { wordsInSandbox } from './whole-agent';

export const gemini: AgentDefinition = {
  name: AGENT,
  title: 'Gemini CLI',
  program: 'gemini',
  commandVariables: ['GEMINI_CLI'],
  wordsInSandbox,
  inDraft,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
