import type { Adapter } from './adapter';
import { claudeCode } from './claude-code/hook';

export const adapters = new Map<string, Adapter>([['claude-code', claudeCode]]);
