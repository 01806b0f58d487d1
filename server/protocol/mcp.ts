import type { Duplex } from 'node:stream';
import {
  createMessageConnection,
  type MessageConnection,
  NotificationType,
  RequestType,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-jsonrpc/node';

/** `airlock mcp` upgrades an HTTP request to this protocol, which is JSON-RPC with the messages below. */
export const MCP_PROTOCOL = 'airlock-mcp';
/** The name under which agents know Airlock's own tools. */
export const OWN_SERVER = 'airlock';
export const MAX_MCP_BYTES = 16 * 1024 * 1024;

/** Another's server, for the daemon to run. */
export interface WrappedServer {
  name: string;
  argv: string[];
  /** The names of further variables that it gets. */
  env: string[];
}

export interface McpOpening {
  /** Finds the session again under a later daemon. */
  key: string;
  session?: string;
  agent?: string;
  cwd: string;
  env: Record<string, string>;
  umask: number;
  server?: WrappedServer;
}

export interface ToolResult {
  [field: string]: unknown;
  content: { type: 'text'; text: string }[];
  isError?: boolean;
}

export const OPEN = new RequestType<McpOpening, void, void>('open');
/** A call of one of Airlock's own tools. */
export const CALL = new RequestType<{ id: number; tool: string; args: unknown }, ToolResult, void>('call');
export const PROGRESS = new NotificationType<{ id: number; message: string }>('progress');

export function mcpLink(socket: Duplex): MessageConnection {
  const link = createMessageConnection(new StreamMessageReader(socket), new StreamMessageWriter(socket));
  socket.on('error', () => socket.destroy()).on('end', () => socket.destroy());
  socket.once('close', () => link.dispose());
  return link;
}

/** Sends a notification, unless the other side has gone. */
export function notify<Params>(
  link: MessageConnection,
  type: NotificationType<Params>,
  params: Params,
): void {
  Promise.resolve()
    .then(() => link.sendNotification(type.method, params))
    .catch(() => {});
}
