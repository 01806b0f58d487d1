import type { Action } from '../../protocol/decision';
import { pathsOf } from './escapes';
import type { Tool, ToolCall } from './tool-call';

/**
 * Says what a call during a pause or a stopped turn is aimed at, from its arguments alone, since its tool's handler must not run.
 * The first is the call's own target. A tool that names nothing which Airlock knows is named itself.
 */
export function aimsOf<Message extends ToolCall>(
  known: Tool<Message> | undefined,
  message: Message,
  agent: string,
): { action: Action; target: string }[] {
  const { tool, mcp, input } = message;
  const itself = [
    { action: 'tool' as const, target: mcp ? `${mcp.server}/${mcp.tool}` : `${agent}/${tool}` },
  ];
  if (!known) return itself;
  const action = known.contents?.length ? 'write' : /^delete/i.test(tool) ? 'delete' : 'read';
  const paths = pathsOf(message, input);
  if (paths.length > 0) return paths.map((target) => ({ action, target }));
  if (typeof input.command === 'string') return [{ action: 'run', target: input.command }];
  const urls = [input.url, input.urls].flat().filter((url) => typeof url === 'string');
  return urls.length > 0 ? urls.map((target) => ({ action: 'net', target })) : itself;
}
