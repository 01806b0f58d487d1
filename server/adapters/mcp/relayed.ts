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
