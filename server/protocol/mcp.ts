import type { Duplex, Readable } from 'node:stream';
import {
  createMessageConnection,
  type MessageConnection,
  NotificationType,
  RequestType,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-jsonrpc/node';
import { Refusal } from '../support/errors';

/** `airlock mcp` upgrades an HTTP request to this protocol, which is JSON-RPC with the messages below. */
export const MCP_PROTOCOL = 'airlock-mcp';
/** The name under which agents know Airlock's own tools. */
export const OWN_SERVER = 'airlock';
export const MAX_MCP_BYTES = 16 * 1024 * 1024;

/** A third party's MCP server, which the daemon runs. */
export interface WrappedServer {
  name: string;
  argv: string[];
  /** The names of further variables that it gets. */
  env: string[];
  /** Further files and folders that it may read, as canonical paths. */
  read: string[];
}

export interface McpOpening {
  /** A later daemon finds the conversation again by this key. */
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

export interface OwnCall {
  id: number;
  tool: string;
  args: unknown;
  meta?: Record<string, unknown>;
}

export const OPEN = new RequestType<McpOpening, void, void>('open');
/** A call of one of Airlock's own tools. */
export const CALL = new RequestType<OwnCall, ToolResult, void>('call');
export const PROGRESS = new NotificationType<{ id: number; message: string }>('progress');

/** An MCP message from or to a wrapped server. */
export const LINE = new NotificationType<{ line: string }>('line');
export const LOG = new NotificationType<{ text: string }>('log');
export const ENDED = new NotificationType<{ status: number; why: string }>('ended');

export function mcpLink(socket: Duplex): MessageConnection {
  const link = createMessageConnection(new StreamMessageReader(socket), new StreamMessageWriter(socket));
  socket.on('error', () => socket.destroy()).on('end', () => socket.destroy());
  socket.once('close', () => link.dispose());
  return link;
}

/** Sends a notification, unless the other side has gone. */
export async function notify<Params>(
  link: MessageConnection,
  type: NotificationType<Params>,
  params: Params,
): Promise<void> {
  try {
    await link.sendNotification(type.method, params);
  } catch {
    // The end of the link is handled where it is noticed.
  }
}

/** Returns the lines of a stream, which is how MCP's messages come on stdio. */
export async function* messageLines(stream: Readable): AsyncGenerator<string> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    for (let from = 0; from < chunk.length;) {
      const end = chunk.indexOf('\n', from);
      const part = chunk.subarray(from, end < 0 ? undefined : end);
      parts.push(part);
      size += part.length;
      if (size > MAX_MCP_BYTES) throw new Refusal(`a message is larger than ${MAX_MCP_BYTES / 2 ** 20} MiB`);
      if (end < 0) break;
      const line = Buffer.concat(parts).toString().trim();
      [parts, size, from] = [[], 0, end + 1];
      if (line) yield line;
    }
  }
}
