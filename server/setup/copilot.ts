import type { AgentSetup } from './agent';

export const copilot: AgentSetup[] = [];
