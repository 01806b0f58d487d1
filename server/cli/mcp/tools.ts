import { McpServer, type ServerContext } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { CancellationTokenSource, type MessageConnection } from 'vscode-jsonrpc/node';
import { openMcpLink } from '../../client/mcp-link';
import {
  CALL,
  MAX_MCP_BYTES,
  type McpOpening,
  OWN_SERVER,
  PROGRESS,
  type ToolResult,
} from '../../protocol/mcp';
import { OWN_TOOLS } from '../../protocol/mcp-tools';
import { describeError } from '../../support/errors';
import { say } from '../output';

const INSTRUCTIONS =
  "These tools follow the user's Airlock policy. A call may wait while a person reviews it. If one is denied, do not try another way.";
const LOST = 'the daemon stopped during this call, so check what came of it before you send it again';

/** Serves Airlock's own tools on stdio. The daemon carries them out. */
export async function serveTools(state: string, opening: McpOpening): Promise<void> {
  const listeners = new Map<number, (message: string) => void>();
  let calls = 0;
  let current: Promise<MessageConnection> | undefined;

  /** A daemon that has stopped, or made way for a newer one, is replaced at the next call. */
  function reach(): Promise<MessageConnection> {
    current ??= openMcpLink(state, opening, (link) => {
      link.onNotification(PROGRESS, ({ id, message }) => listeners.get(id)?.(message));
      link.onDispose(() => (current = undefined));
    });
    current.catch(() => (current = undefined));
    return current;
  }

  async function call(tool: string, args: unknown, { mcpReq }: ServerContext): Promise<ToolResult> {
    const id = calls++;
    const progressToken = mcpReq._meta?.progressToken;
    let progress = 0;
    if (progressToken !== undefined) {
      listeners.set(id, (message) => {
        const params = { progressToken, progress: ++progress, message };
        mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
      });
    }
    const cancellation = new CancellationTokenSource();
    mcpReq.signal.addEventListener('abort', () => cancellation.cancel());
    let link: MessageConnection | undefined;
    try {
      link = await reach();
      mcpReq.signal.throwIfAborted();
      return await link.sendRequest(CALL, { id, tool, args, meta: mcpReq._meta }, cancellation.token);
    } catch (error) {
      const text = `Airlock: ${link && !current ? LOST : describeError(error)}`;
      return { content: [{ type: 'text', text }], isError: true };
    } finally {
      listeners.delete(id);
    }
  }

  function makeServer(): McpServer {
    const server = new McpServer(
      { name: OWN_SERVER, version: AIRLOCK_VERSION },
      { instructions: INSTRUCTIONS },
    );
    for (const [name, { description, input, readOnly }] of Object.entries(OWN_TOOLS)) {
      const definition = { description, inputSchema: input, annotations: { readOnlyHint: readOnly } };
      server.registerTool(name, definition, (args: unknown, context: ServerContext) =>
        call(name, args, context),
      );
    }
    return server;
  }

  await reach();
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_MCP_BYTES });
  serveStdio(makeServer, { transport, onerror: (error) => say(`airlock mcp: ${error.message}`) });
  // The transport pauses the input where a message is too large.
  await new Promise((resolve) => process.stdin.once('end', resolve).once('pause', resolve));
}
