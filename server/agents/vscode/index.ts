import type { AgentDefinition } from '../definition';
import { AGENT } from './settings';
import { setup } from './setup';

export const vscode: AgentDefinition = {
  name: AGENT,
  title: "VS Code's agent",
  commandVariables: [],
  ...setup,
  loadAdapter: async () => (await import('./hooks')).createAdapter(),
};
