import type { AgentSetup } from './agent';

export const codex: AgentSetup[] = [];
