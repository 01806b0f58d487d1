import { isDeepStrictEqual } from 'node:util';
import type { Call, CallRequest } from '../../gate/call';
import type { Gate } from '../../gate/gate';

interface Served {
  root: string;
  server: string;
  /** Undefined where the connection named none. */
  agent: string | undefined;
}

const connections = new WeakMap<Gate, Set<Served>>();

/** Notes a credentialed `airlock mcp` connection, until it has `closed`. */
export function noteRelayed(gate: Gate, served: Served, closed: AbortSignal): void {
  if (closed.aborted) return;
  const all = connections.get(gate) ?? new Set();
  connections.set(gate, all.add(served));
  closed.addEventListener('abort', () => all.delete(served));
}

/**
 * Whether calls to this server reach the gate through `airlock mcp`, so that a hook can leave them alone. With
 * `agent`, a connection that names another agent does not count.
 */
export function isRelayed(gate: Gate, workspaceRoot: string, server: string, agent?: string): boolean {
  return [...(connections.get(gate) ?? [])].some(
    (one) =>
      one.root === workspaceRoot &&
      one.server === server &&
      (agent === undefined || one.agent === undefined || one.agent === agent),
  );
}

/** A call of a tool, as its agent made it. */
export interface ToolUse {
  server: string;
  tool: string;
  args: Record<string, unknown>;
}

/** Who a hook knows to be making a call. */
export interface Maker extends Pick<CallRequest, 'subagent'> {
  session: Call['session'];
}

const MAX_EXPECTED = 200;
const expected = new WeakMap<Gate, (ToolUse & Maker)[]>();

/** Agents change the signs in a tool's name. */
const plain = (name: string): string => name.replace(/[^a-z\d]/gi, '_');

/** For a hook that leaves a call alone: it is then made in the agent's own session, under its labels and scope. */
export function expectRelayed(gate: Gate, use: ToolUse, maker: Maker): void {
  expected.set(gate, [...(expected.get(gate) ?? []), { ...use, ...maker }].slice(-MAX_EXPECTED));
}

/** Who a hook said is making this call. The arguments may have been given their defaults since. */
export function takeMaker(gate: Gate, root: string, { server, tool, args }: ToolUse): Maker | undefined {
  const all = expected.get(gate) ?? [];
  const index = all.findLastIndex(
    (one) =>
      one.session.workspace.root === root &&
      one.server === server &&
      plain(one.tool) === plain(tool) &&
      (!one.session.ended.aborted || one.session.halt) &&
      Object.entries(one.args).every(([name, value]) => isDeepStrictEqual(value, args[name])),
  );
  return index < 0 ? undefined : all.splice(index, 1)[0];
}
