import { readFileSync } from 'node:fs';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import { Call } from '../../gate/call';
import { unlessMissing } from '../../support/errors';
import type { HookContext } from '../adapter';
import { isLeftToRelay, requestOf } from './exchange';
import type { Session, ToolCall } from './tool-call';

const MAX_READINGS = 32;
const WEIGHT = { allow: 0, ask: 1, deny: 2 };

const table = z.record(z.string(), z.unknown());

/** An agent's own settings, which may have comments; empty where there are none. */
export function readAgentFile(path: string): Record<string, unknown> {
  const text = unlessMissing(() => new TextDecoder().decode(readFileSync(path))) ?? '';
  return table.safeParse(parse(text)).data ?? {};
}

export function serversIn(path: string): string[] {
  const settings = readAgentFile(path);
  return Object.keys(table.safeParse(settings.mcpServers ?? settings.servers ?? settings).data ?? {});
}

function readingsOf(name: string, separator: string, servers: string[]): NonNullable<ToolCall['mcp']>[] {
  const known = [...new Set(servers)].flatMap((server) => {
    const prefix = `${server.replace(/[^\w-]/g, separator)}${separator}`.toLowerCase();
    return name.toLowerCase().startsWith(prefix) ? [{ server, tool: name.slice(prefix.length) }] : [];
  });
  if (known.length > 0) return known;
  const parts = name.split(separator, MAX_READINGS);
  return parts.slice(1).map((_, at) => {
    const server = parts.slice(0, at + 1).join(separator);
    return { server, tool: name.slice(server.length + separator.length) };
  });
}

/**
 * Splits a name that joins an MCP server's to its tool's by a separator that either may hold. The configured
 * `servers` are tried first. Of several readings, the one that the policy likes least is taken.
 */
export function splitJoined(
  session: Session,
  message: ToolCall,
  context: HookContext,
  { name, separator, servers }: { name: string; separator: string; servers: string[] },
): ToolCall['mcp'] {
  const readings = readingsOf(name, separator, servers);
  if (readings.length < 2) return readings[0];
  const judge = new Call(context.gate.services, session, requestOf(message, context.signal)).judge();
  const weights = readings.map((mcp) => {
    if (isLeftToRelay(session, { mcp }, context)) return -1;
    const target = `${mcp.server}/${mcp.tool}`;
    return WEIGHT[judge.access({ action: 'tool', target, args: message.input, cwd: message.cwd }).effect];
  });
  return readings[weights.indexOf(Math.max(...weights))];
}
