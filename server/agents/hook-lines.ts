// A hook line names an agent, but some agents load each other's hook files. So the agent that a line names
// may not be the one that sent the message, and the reply must be in the dialect of the sender.
import { SHELL_EVENT } from '../protocol/run';
import { describeError, Refusal } from '../support/errors';
import { logError } from '../support/log';
import type { Adapter, HookContext } from './adapter';
import type { AgentDefinition } from './definition';

/** Answers the messages that come by one agent's hook lines. */
export interface HookLine extends Pick<Adapter, 'failure'> {
  answer(message: unknown, context: Omit<HookContext, 'line'>): Promise<object | null>;
}

function senderOf(message: unknown, product: string, adapters: Adapter[]): Adapter | undefined {
  if (typeof message !== 'object' || message === null) return undefined;
  return (
    adapters.find((adapter) => adapter.hasOwnMark?.(message, product)) ??
    adapters.find((adapter) => adapter.hasOwnShape?.(message))
  );
}

function hookLine(name: string, adapter: Adapter, possibleSenders: Adapter[]): HookLine {
  return {
    failure: (event, reason) => adapter.failure(event, reason),
    async answer(message, context) {
      const sender = senderOf(message, context.product, possibleSenders) ?? adapter;
      try {
        return await sender.answer(message, { ...context, line: `${name} ${context.event}` });
      } catch (error) {
        if (sender === adapter) throw error;
        // A denial in the line's dialect might mean nothing to the sender.
        if (!(error instanceof Refusal) && !context.signal.aborted) logError(error);
        return sender.failure(context.event, describeError(error));
      }
    },
  };
}

/** Gives each agent's hook line by the agent's name. A shell's guard names no agent, and asks for SHELL_EVENT. */
export async function loadHookLines(agents: readonly AgentDefinition[]): Promise<Map<string, HookLine>> {
  const loaded = await Promise.all(
    agents.map(async (agent) => ({ agent, adapter: await agent.loadAdapter() })),
  );
  const adapters = loaded.map(({ adapter }) => adapter);
  const lines = new Map<string, HookLine>();
  for (const { agent, adapter } of loaded) {
    const line = hookLine(agent.name, adapter, agent.sharesHookFile ? adapters : []);
    lines.set(agent.name, line);
    if (agent.answersShellGuard) lines.set(SHELL_EVENT, line);
  }
  return lines;
}
