import type { AgentSetup } from './agent';

export const gemini: AgentSetup[] = [];
