import { LRUCache } from 'lru-cache';
import type { ToolCall } from '../common/tool-call';
import type { HookMessage } from './messages';

const REMEMBERED_SUBAGENTS = 1000;

type Origin = Pick<HookMessage, 'agentId' | 'agentType' | 'parentAgentId'>;

/**
 * Finds a subagent's conversation. Its messages name at most its parent, which may be a subagent too. The runtime
 * in VS Code names not even that, so there a subagent is known by its first prompt, which is the task that it was given.
 */
export class Conversations {
  private readonly bySubagent = new LRUCache<string, string>({ max: REMEMBERED_SUBAGENTS });
  private readonly origins = new LRUCache<string, Origin>({ max: REMEMBERED_SUBAGENTS });
  private awaited: { parent: string; task: string; kind: string }[] = [];

  of({ sessionId, parentAgentId }: HookMessage): string {
    if (parentAgentId !== undefined)
      this.bySubagent.set(sessionId, this.bySubagent.get(parentAgentId) ?? parentAgentId);
    return this.bySubagent.get(sessionId) ?? sessionId;
  }

  /** Takes note of a call that has been let through, if it starts a subagent. */
  admitted({ sessionId: parent }: HookMessage, { tool, input }: ToolCall): void {
    const task = tool === 'task' ? input.prompt : tool.endsWith('_subagent') && input.query;
    if (typeof task !== 'string') return;
    const kind = typeof input.agent_type === 'string' ? input.agent_type : tool.replace(/_.*/s, '');
    this.awaited = [...this.awaited.slice(-REMEMBERED_SUBAGENTS), { parent, task: task.trim(), kind }];
  }

  /** Call it for the first prompt of a conversation, which may be a subagent's. */
  began({ sessionId, prompt }: HookMessage): void {
    const others = this.awaited.filter(({ parent }) => parent !== sessionId);
    const found =
      others.find(({ task }) => task === prompt.trim()) ?? others.find(({ task }) => prompt.includes(task));
    if (!found) return;
    this.awaited = this.awaited.filter((one) => one !== found);
    this.origins.set(sessionId, { agentId: sessionId, agentType: found.kind, parentAgentId: found.parent });
  }

  /** A subagent that has not begun by the end of its parent's turn never will. */
  turnEnded({ sessionId }: HookMessage): void {
    this.awaited = this.awaited.filter(({ parent }) => parent !== sessionId);
  }

  /** Adds who sent a message, where the runtime has left that out. */
  withOrigin(sent: HookMessage): HookMessage {
    return sent.parentAgentId === undefined ? { ...sent, ...this.origins.get(sent.sessionId) } : sent;
  }
}
