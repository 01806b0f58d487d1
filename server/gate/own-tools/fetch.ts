import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { fetchThrough, type WebRequest, webUrl } from '../../egress/fetch';
import type { Session } from '../../sessions/session';
import { describeError, Refusal } from '../../support/errors';
import { count } from '../../support/text';
import type { Call } from '../call';
import { connectCommand, type Ports } from '../network/connections';
import { MAX_RESULT_LENGTH, type OwnToolResult } from './reads';

const FETCH_MS = 60_000;

/** Where a session's fetches come from. As on macOS, the proxy's port is on the host, and needs a call's token. */
class FetchPorts implements Ports {
  private ended: AbortSignal | undefined;

  static of(session: Session): FetchPorts {
    const ports = session.attachments.of(FetchPorts);
    ports.ended = session.ended;
    return ports;
  }

  async listenOnHost(): Promise<Server> {
    const server = createServer().listen({ port: 0, host: '127.0.0.1', signal: this.ended });
    await once(server, 'listening');
    return server;
  }
}

/** Makes a request as a command would: through the session's proxy, which judges it and each redirect. */
export async function fetchUrl(
  call: Call,
  wanted: WebRequest,
  env: Record<string, string>,
): Promise<OwnToolResult> {
  const { origin, pathname } = webUrl(wanted.url);
  const { session, request } = call;
  const verdict = call
    .judge()
    .access({ action: 'net', target: origin + pathname, method: wanted.method, cwd: call.root });
  if (verdict.effect === 'deny') return call.refuse(verdict);
  await call.attempt(verdict);

  session.makeTempFolder();
  const network = await connectCommand(call, FetchPorts.of(session), {
    env,
    waiting: (review) => request.waiting?.(review),
  });
  const late = new AbortController();
  const started = Date.now();
  const clock = setInterval(
    () => Date.now() - started - (network.waited?.() ?? 0) > FETCH_MS && late.abort(),
    1000,
  );
  const signal = AbortSignal.any([late.signal, request.signal ?? session.ended]);
  const proxy = new URL(network.variables.HTTP_PROXY ?? '');
  const response = await fetchThrough(proxy, wanted, MAX_RESULT_LENGTH, signal).catch(
    (error: unknown) =>
      new Refusal(late.signal.aborted ? `it took over ${FETCH_MS / 1000} seconds` : describeError(error)),
  );
  clearInterval(clock);
  // The network's notes are about all of the session's fetches. The proxy's response says the same of this one.
  const { refused } = await network.stop('');

  if (refused) {
    const reason = response instanceof Refusal ? response.message : response.body.toString().trim();
    await call.record(call.outcome('denied', reason));
    return { allowed: false, reason, news: call.news };
  }
  if (response instanceof Refusal) throw new Refusal(`the fetch failed: ${response.message}`);
  await call.record(call.outcome('executed'));
  const { url, status, type, body, isCut } = response;
  const isText = !body.includes(0);
  return {
    allowed: true,
    text: `${status} ${url}\n${type ? `Content-Type: ${type}\n` : ''}\n${isText ? body.toString() : ''}`,
    notes: [
      !isText && 'the response is not text. Download it with a command.',
      isText && isCut && `the response is cut after ${count(MAX_RESULT_LENGTH, 'byte')}.`,
    ],
    failed: status >= 400,
  };
}
