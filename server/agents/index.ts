import { claudeCode } from './claude-code';
import { codex } from './codex';
import { copilot } from './copilot';
import { cursor } from './cursor';
import type { AgentDefinition } from './definition';
import { gemini } from './gemini';
import { opencode } from './opencode';
import { pi } from './pi';
import { vscode } from './vscode';

/** Every agent that Airlock can connect, in the order in which people are shown them. */
export const agents: readonly AgentDefinition[] = [
  claudeCode,
  codex,
  gemini,
  copilot,
  opencode,
  pi,
  vscode,
  cursor,
];
