import type { ToolCall } from './tool-call';

/** Splits `mcp__SERVER__TOOL`. A server's own name may hold the separator, so `known` is tried first. */
export function prefixedTool(name: string, known?: string): ToolCall['mcp'] {
  const prefix = `mcp__${known}__`;
  if (known !== undefined && name.startsWith(prefix))
    return { server: known, tool: name.slice(prefix.length) };
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? [];
  return server && tool ? { server, tool } : undefined;
}
