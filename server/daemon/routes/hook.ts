import type { IncomingMessage, ServerResponse } from 'node:http';
import { agents } from '../../agents';
import type { HookContext } from '../../agents/adapter';
import type { HookLine } from '../../agents/hook-lines';
import type { Draft, Sender } from '../../gate';
import { DECOY_FIELD, HEARTBEAT_MS, MAX_HOOK_BYTES } from '../../protocol/transport/endpoint';
import { processWords } from '../../sandbox/processes';
import { agentBehind } from '../../sessions/agent-process';
import { describeError, Refusal } from '../../support/errors';
import { startHeartbeat } from '../../support/heartbeat';
import { logError } from '../../support/log';
import { oneLine } from '../../support/text';

const MAX_NESTING = 64;
/** Spaces keep the reply alive. There are enough to stay above the one byte a second under which curl gives up. */
const HEARTBEAT = ' '.repeat(8);

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, levels - 1));
}

async function readMessage(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_HOOK_BYTES) chunks.push(chunk);
    // A sender reads the answer only once it has sent everything, so some excess is read and thrown away.
    else if (size > 8 * MAX_HOOK_BYTES) break;
  }
  if (size > MAX_HOOK_BYTES)
    throw new Refusal(`the hook message is larger than ${MAX_HOOK_BYTES / 2 ** 20} MiB`);
  let message: unknown;
  try {
    // Each PowerShell pipeline that a message passes through may put a byte order mark before it.
    message = JSON.parse(
      Buffer.concat(chunks)
        .toString()
        .replace(/^\uFEFF+/, ''),
    );
  } catch {
    throw new Refusal('the hook message is not valid JSON');
  }
  if (nestsDeeperThan(message, MAX_NESTING))
    throw new Refusal(`the hook message is nested more than ${MAX_NESTING} deep`);
  return message;
}

/** The trial of a hook line ends here, so that it opens no session and is not taken for the agent. */
function refuseDecoy(message: unknown): void {
  const decoy = (message as Record<string, unknown> | null)?.[DECOY_FIELD];
  if (typeof decoy === 'string') throw new Refusal(`it is the decoy ${oneLine(decoy)}`);
}

function senderOf({ headers }: IncomingMessage, draft: Draft | undefined): Sender {
  const hook = Number(headers['airlock-process']);
  if (draft) {
    if (!draft.agent) throw new Refusal(`${draft.id} has no agent any more`);
    const pid = draft.agent.processWithId(hook);
    return {
      draft,
      sessionToken: draft.agent.requireAttachment().ticket,
      process: pid ? agentBehind(pid) : undefined,
    };
  }
  return {
    sessionToken: String(headers['airlock-ticket'] ?? '') || undefined,
    process: Number.isInteger(hook) ? agentBehind(hook) : undefined,
  };
}

/** `POST /hook/AGENT[/EVENT]`. The reply is the agent's own JSON, after any spaces. */
export async function answerHook(
  request: IncomingMessage,
  response: ServerResponse,
  hookLines: Map<string, HookLine>,
  context: Pick<HookContext, 'gate' | 'draft' | 'relays' | 'offerPipes' | 'launcher' | 'foldersShownWith'> & {
    seen(agent: string): void;
  },
): Promise<void> {
  const [, route, agent = '', event] = (request.url ?? '').split(/[/?]/);
  const adapter = route === 'hook' && request.method === 'POST' ? hookLines.get(agent) : undefined;
  if (!adapter) {
    // An answer closes the connection, and a sender that is still writing would see only that.
    await readMessage(request).catch(() => undefined);
    response
      .writeHead(404)
      .end(`there is no hook for "${agent}"; there is for ${agents.map(({ name }) => name).join(', ')}`);
    return;
  }

  // The reply always goes in chunks, so that a client can tell an empty one from one that was cut off.
  response.writeHead(200, { 'transfer-encoding': 'chunked' });
  const callerGone = new AbortController();
  response.once('close', () => response.writableFinished || callerGone.abort());
  const stopBeating = startHeartbeat(() => {
    response.write(HEARTBEAT);
    // Node would buffer the heartbeat until its next turn, which a long landing delays.
    response.socket?.uncork();
  }, HEARTBEAT_MS);
  let reply: object | null;
  try {
    const message = await readMessage(request);
    refuseDecoy(message);
    const sender = senderOf(request, context.draft);
    reply = await adapter.answer(message, {
      ...context,
      signal: callerGone.signal,
      event: event || undefined,
      product: String(request.headers['airlock-product'] ?? ''),
      senderWords: (file) => (sender.process ? processWords(sender.process.pid, file) : []),
      sessionFor(name, key, cwd, target) {
        // Only now is the message known to be a real event, and which agent sent it.
        context.seen(name);
        return context.gate.sessionFor(name, key, cwd, target, sender);
      },
    });
    // The agent's tool runs next, and must see what the draft and the workspace hold now.
    await context.draft?.agent?.refresh();
  } catch (error) {
    if (!(error instanceof Refusal) && !callerGone.signal.aborted) logError(error);
    reply = adapter.failure(event || undefined, describeError(error));
  }
  stopBeating();
  response.end(reply ? JSON.stringify(reply) : '');
}
