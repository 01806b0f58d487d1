import { isDeepStrictEqual } from 'node:util';
import type { Call, CallRequest } from '../gate/call';
import type { Gate } from '../gate/gate';

type Session = Call['session'];

export interface Served {
  root: string;
  server: string;
  /** Undefined where the connection named none. */
  agent: string | undefined;
  /** The identities of its client's process and of that one's ancestors. */
  lineage: string[];
}

const connections = new WeakMap<Gate, Set<Served>>();

/** Notes a credentialed `airlock mcp` connection, until it has `closed`. */
export function noteRelayed(gate: Gate, served: Served, closed: AbortSignal): void {
  if (closed.aborted) return;
  const all = connections.get(gate) ?? new Set();
  connections.set(gate, all.add(served));
  closed.addEventListener('abort', () => all.delete(served));
}

/** The identity of the process that runs a session's hooks, where that is known. */
const processOf = ({ services }: Gate, session: Session): string | undefined =>
  services.sessions.bindingOf(session).agent?.identity;

function sessionsIn({ services }: Gate, root: string, agent: string | undefined): Session[] {
  return services.sessions.all.filter(
    ({ workspace, state }) =>
      workspace.root === root && (agent ?? state.identity.agent) === state.identity.agent,
  );
}

/** False where the connection is known to belong to another process than the session's agent. */
function mayServe(gate: Gate, { lineage }: Served, session: Session): boolean {
  const identity = processOf(gate, session);
  return identity === undefined || lineage.includes(identity);
}

/**
 * Whether an agent's calls to this server reach the gate through `airlock mcp`, so that a hook can leave them
 * alone. Another run of that agent may have an unwrapped server of the same name, so the connection must come
 * from this one's process or, where that is not known, name the agent.
 */
export function isRelayed(gate: Gate, session: Session, server: string): boolean {
  const { agent } = session.state.identity;
  const identity = processOf(gate, session);
  return [...(connections.get(gate) ?? [])].some(
    (one) =>
      one.root === session.workspace.root &&
      one.server === server &&
      (identity === undefined
        ? one.agent === agent
        : (one.agent ?? agent) === agent && one.lineage.includes(identity)),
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
  session: Session;
}

const MAX_EXPECTED = 200;
const expected = new WeakMap<Gate, (ToolUse & Maker)[]>();

/** Agents change the signs in a tool's name. */
const plain = (name: string): string => name.replace(/[^a-z\d]/gi, '_');

/** For a hook that leaves a call alone: it is then made in the agent's own session, under its labels and scope. */
export function expectRelayed(gate: Gate, use: ToolUse, maker: Maker): void {
  expected.set(gate, [...(expected.get(gate) ?? []), { ...use, ...maker }].slice(-MAX_EXPECTED));
}

/**
 * Who a hook said is making this call, whose arguments may have been given their defaults since. Where the agent
 * has changed them more than that, it is the latest session of the client's own process.
 */
export function takeMaker(gate: Gate, served: Served, { server, tool, args }: ToolUse): Maker | undefined {
  const all = expected.get(gate) ?? [];
  const index = all.findLastIndex(
    (one) =>
      one.session.workspace.root === served.root &&
      one.server === server &&
      plain(one.tool) === plain(tool) &&
      (!one.session.ended.aborted || one.session.halt) &&
      mayServe(gate, served, one.session) &&
      Object.entries(one.args).every(([name, value]) => isDeepStrictEqual(value, args[name])),
  );
  if (index >= 0) return all.splice(index, 1)[0];
  const [session] = sessionsIn(gate, served.root, served.agent)
    .filter((one) => processOf(gate, one) === served.lineage[0])
    .sort((a, b) => b.lastActive - a.lastActive);
  return session && { session };
}
