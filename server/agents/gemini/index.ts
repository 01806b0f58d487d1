import type { AgentDefinition } from '../definition';
import { AGENT } from './settings';
import { setup } from './setup';
import { wordsInSandbox } from './whole-agent';

export const gemini: AgentDefinition = {
  name: AGENT,
  title: 'Gemini CLI',
  program: 'gemini',
  commandVariables: ['GEMINI_CLI'],
  wordsInSandbox,
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
