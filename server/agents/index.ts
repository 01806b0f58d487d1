import { describeError, Refusal } from '../support/errors';
import type { Adapter, HookContext } from './adapter';
import { claudeCode } from './claude-code/hook';
import { codex } from './codex/hook';
import { copilot } from './copilot/hook';
import { cursor } from './cursor/hook';
import { gemini } from './gemini/hook';
import { vscode } from './vscode/hook';

const own = new Map<string, Adapter>(
  Object.entries({ 'claude-code': claudeCode, codex, gemini, cursor, copilot, vscode }),
);
/** The agents whose hook files other agents load too. */
const SHARED = ['claude-code', 'copilot'];

/** The agent that sent a message. Several load each other's settings, so the hook line's word is not enough. */
function senderOf(named: string, message: unknown): string {
  if (typeof message !== 'object' || message === null || !SHARED.includes(named)) return named;
  return [...own].find(([, adapter]) => adapter.recognises?.(message))?.[0] ?? named;
}

/** What answers on one agent's hook line. */
interface HookLine extends Pick<Adapter, 'failure'> {
  answer(message: unknown, context: Omit<HookContext, 'line'>): Promise<object | null>;
}

function hookLine(named: string, adapter: Adapter): HookLine {
  return {
    failure: (event, reason) => adapter.failure(event, reason),
    async answer(message, context) {
      const sender = own.get(senderOf(named, message)) ?? adapter;
      try {
        return await sender.answer(message, { ...context, line: `${named} ${context.event}` });
      } catch (error) {
        if (sender === adapter) throw error;
        // A denial in the line's dialect might mean nothing to the sender.
        if (!(error instanceof Refusal) && !context.signal.aborted) console.error(error);
        return sender.failure(context.event, describeError(error));
      }
    },
  };
}

export const adapters = new Map([...own].map(([named, adapter]) => [named, hookLine(named, adapter)]));
