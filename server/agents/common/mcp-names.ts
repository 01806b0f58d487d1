// Agents join an MCP server's name to its tool's, and some change the punctuation too, so one name may have several
// readings. These functions pick the reading that the policy is strictest about.
import type { Session, Verdict } from '../../gate';
import { STRICTNESS } from '../../protocol/decision';
import type { HookContext } from '../adapter';
import { isLeftToRelay, judgeFor } from './exchange';
import type { ToolCall } from './tool-call';

export type McpName = NonNullable<ToolCall['mcp']>;

const MAX_READINGS = 32;
/** In a name with more underscores than this, either all were hyphens or none was. */
const MAX_MIXED_UNDERSCORES = 4;

/** Splits `mcp__SERVER__TOOL`. A server's own name may hold the separator, so `known` is tried first. */
export function prefixedTool(name: string, known?: string): McpName | undefined {
  const prefix = `mcp__${known}__`;
  if (known !== undefined && name.startsWith(prefix))
    return { server: known, tool: name.slice(prefix.length) };
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? [];
  return server && tool ? { server, tool } : undefined;
}

/** Picks the reading of a name that ranks highest, and the first of them where several tie. */
export function highestRanked(
  session: Session,
  message: ToolCall,
  context: HookContext,
  readings: McpName[],
  weigh: (reading: McpName, verdict: Verdict) => number,
): McpName | undefined {
  if (readings.length < 2) return readings[0];
  const { input: args, cwd } = message;
  const judge = judgeFor(session, message, context);
  const weights = readings.map((mcp) =>
    weigh(mcp, judge.access({ action: 'tool', target: `${mcp.server}/${mcp.tool}`, args, cwd })),
  );
  return readings[weights.indexOf(Math.max(...weights))];
}

function splitsOf(name: string, separator: string, servers: string[]): McpName[] {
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
): McpName | undefined {
  return highestRanked(session, message, context, splitsOf(name, separator, servers), (mcp, { effect }) =>
    isLeftToRelay(session, { mcp }, context) ? -1 : STRICTNESS[effect],
  );
}

function spellingsOf(name: string): string[] {
  const [first = '', ...rest] = name.split('_');
  if (rest.length > MAX_MIXED_UNDERSCORES) return [name, name.replaceAll('_', '-')];
  return rest.reduce(
    (starts, part) => starts.flatMap((start) => [`${start}_${part}`, `${start}-${part}`]),
    [first],
  );
}

/**
 * Restores the hyphens of a name whose agent writes them as underscores. A spelling that `airlock mcp` serves
 * is taken first, and then the one that the policy likes least of those that it has a rule for.
 */
export function withHyphens(session: Session, message: ToolCall, context: HookContext): McpName | undefined {
  const { mcp: given } = message;
  if (!given) return undefined;
  const readings = spellingsOf(given.server).flatMap((server) =>
    spellingsOf(given.tool).map((tool) => ({ server, tool })),
  );
  return (
    readings.find((mcp) => isLeftToRelay(session, { mcp }, context)) ??
    highestRanked(session, message, context, readings, (_mcp, { effect, rule }) =>
      rule === null ? -1 : STRICTNESS[effect],
    )
  );
}
