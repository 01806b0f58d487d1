import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import type { MessageConnection } from 'vscode-jsonrpc/node';
import { credentialPath, HUNG_AFTER_MS } from '../protocol/transport/endpoint';
import { MCP_PROTOCOL, mcpLink, type McpOpening, OPEN } from '../protocol/mcp';
import { Refusal } from '../support/errors';
import { reachDaemon } from './start-daemon';

/** Opens a session with the daemon. `prepare` sets the handlers, before any message can come. */
export async function openMcpLink(
  state: string,
  opening: McpOpening,
  prepare: (link: MessageConnection) => void,
): Promise<MessageConnection> {
  const socket = await reachDaemon(state);
  const authorization = `Bearer ${readFileSync(credentialPath(state), 'utf8')}`;
  const asked = request({
    createConnection: () => socket,
    headers: { connection: 'Upgrade', upgrade: MCP_PROTOCOL, authorization },
  });
  asked.on('response', () => asked.destroy(new Error('refused'))).end();
  await once(asked, 'upgrade', { signal: AbortSignal.timeout(HUNG_AFTER_MS) }).catch(() => {
    socket.destroy();
    throw new Refusal('the daemon hangs, or is an older one. Run `airlock daemon stop`.');
  });
  const link = mcpLink(socket);
  prepare(link);
  link.listen();
  await link.sendRequest(OPEN, opening).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
  return link;
}
