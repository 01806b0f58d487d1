import type { Adapter, HookContext } from './adapter';
import { claudeCode } from './claude-code/hook';
import { codex } from './codex/hook';
import { copilot } from './copilot/hook';
import { cursor } from './cursor/hook';
import { gemini } from './gemini/hook';
import { vscode } from './vscode/hook';

const BY_AGENT = { 'claude-code': claudeCode, codex, gemini, copilot, vscode, cursor };

/** The agent that sent a message. Several load each other's settings, so the hook line's word is not enough. */
export function senderOf(named: string, message: unknown): string {
  if (typeof message !== 'object' || message === null) return named;
  return Object.entries(BY_AGENT).find(([, adapter]) => adapter.recognises?.(message))?.[0] ?? named;
}

const own = new Map<string, Adapter>(Object.entries(BY_AGENT));

/** What answers on one agent's hook line. */
interface HookLine extends Pick<Adapter, 'failure'> {
  answer(message: unknown, context: Omit<HookContext, 'line'>): Promise<object | null>;
}

export const adapters = new Map<string, HookLine>(
  [...own].map(([named, adapter]) => [
    named,
    {
      failure: (event, reason) => adapter.failure(event, reason),
      answer: (message, context) =>
        (own.get(senderOf(named, message)) ?? adapter).answer(message, {
          ...context,
          line: `${named} ${context.event}`,
        }),
    },
  ]),
);
