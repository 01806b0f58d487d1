import type { IncomingMessage } from 'node:http';
import type { SecretSwap } from './swap';

type Header = [name: string, value: string];

const HOP_BY_HOP = new Set(
  'connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding upgrade'.split(
    ' ',
  ),
);
/** These ask for a response that is compressed, or in pieces, and so could not be searched for a secret. */
const UNSEARCHABLE = ['accept-encoding', 'sec-websocket-extensions', 'range', 'if-range'];
const WEBSOCKET: Header[] = [
  ['Connection', 'Upgrade'],
  ['Upgrade', 'websocket'],
];

/** A message's headers in their order and spelling, without those that are meant for the proxy or are `unwanted`. */
function endToEnd({ rawHeaders, headers }: IncomingMessage, unwanted: string[]): Header[] {
  const named = (headers.connection ?? '').toLowerCase().split(/\s*,\s*/);
  // Were its length dropped, a body could pass for a second request.
  const dropped = new Set([...named.filter((name) => name !== 'content-length'), ...unwanted]);
  const forwarded: Header[] = [];
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const [name = '', value = ''] = rawHeaders.slice(at, at + 2);
    if (!HOP_BY_HOP.has(name.toLowerCase()) && !dropped.has(name.toLowerCase()))
      forwarded.push([name, value]);
  }
  return forwarded;
}

export function requestHeaders(
  request: IncomingMessage,
  host: string,
  swap: SecretSwap | null,
  isUpgrade: boolean,
): Header[] {
  const { headers, method } = request;
  const unwanted = ['host', 'expect', ...(swap ? UNSEARCHABLE : [])];
  let forwarded = endToEnd(request, unwanted);
  if (swap) {
    forwarded = forwarded.map(([name, value]) => [name, swap.header(value)]);
    forwarded.push(['Accept-Encoding', 'identity']);
  }
  if (headers['transfer-encoding']) forwarded.push(['Transfer-Encoding', 'chunked']);
  else if (!headers['content-length'] && ['POST', 'PUT', 'PATCH'].includes(method ?? ''))
    forwarded.push(['Content-Length', '0']);
  return [['Host', host], ...forwarded, ...(isUpgrade ? WEBSOCKET : [])];
}

/** The headers to send to the client. `isRewritten` says that the body is decoded and scrubbed on its way. */
export function responseHeaders(
  response: IncomingMessage,
  swap: SecretSwap | null,
  isRewritten: boolean,
): Header[] {
  const forwarded = endToEnd(response, isRewritten ? ['content-length', 'content-encoding'] : []);
  const shown = swap
    ? forwarded.map(([name, value]): Header => [swap.conceal(name), swap.conceal(value)])
    : forwarded;
  return response.statusCode === 101 ? [...shown, ...WEBSOCKET] : shown;
}
