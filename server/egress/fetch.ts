import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { Refusal } from '../support/errors';
import { proxyCredentials } from './outside';

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** These headers are set from the URL and the body, so that a caller cannot make them disagree. */
const OWN_HEADERS = /^(host|connection|upgrade|content-length|transfer-encoding|accept-encoding|proxy-.*)$/i;

export interface WebRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export interface WebResponse {
  /** After any redirects. */
  url: string;
  status: number;
  type: string | undefined;
  body: Buffer;
  isCut: boolean;
}

export function webUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    throw new Refusal(`${text.slice(0, 200)} is not an http:// or https:// URL`);
  return url;
}

async function send(proxy: URL, wanted: WebRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const url = webUrl(wanted.url);
  const login = proxyCredentials(url);
  const headers = {
    'user-agent': `Airlock/${AIRLOCK_VERSION}`,
    ...(login && { authorization: login }),
    ...Object.fromEntries(Object.entries(wanted.headers).filter(([name]) => !OWN_HEADERS.test(name))),
    ...(wanted.body !== undefined && { 'content-length': Buffer.byteLength(wanted.body) }),
    host: url.host,
    'accept-encoding': 'identity',
    'proxy-authorization': proxyCredentials(proxy) ?? '',
  };
  const path = url.origin + url.pathname + url.search;
  const { hostname: host, port } = proxy;
  const sent = request({ host, port, path, method: wanted.method, headers, signal, agent: false });
  const [response] = await once(sent.on('error', () => {}).end(wanted.body), 'response');
  return response as IncomingMessage;
}

function redirected(wanted: WebRequest, status: number, location: string): WebRequest {
  const from = new URL(wanted.url);
  const to = webUrl(location, from);
  // Headers do not follow a redirect to another site, because any of them may be a credential.
  const next = { ...wanted, url: to.href, headers: to.origin === from.origin ? wanted.headers : {} };
  return status >= 307 || wanted.method === 'HEAD' ? next : { ...next, method: 'GET', body: undefined };
}

/** Sends a request, and that of each redirect, through a proxy that judges them one by one. */
export async function fetchThrough(
  proxy: URL,
  first: WebRequest,
  maxBytes: number,
  signal: AbortSignal,
): Promise<WebResponse> {
  let wanted = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await send(proxy, wanted, signal);
    const { statusCode: status = 0, headers } = response;
    if (REDIRECTS.has(status) && headers.location) {
      response.destroy();
      wanted = redirected(wanted, status, headers.location);
      continue;
    }
    let body = Buffer.alloc(0);
    for await (const chunk of response as AsyncIterable<Buffer>) {
      body = Buffer.concat([body, chunk]);
      if (body.length > maxBytes) break;
    }
    const isCut = body.length > maxBytes;
    return {
      url: wanted.url,
      status,
      type: headers['content-type'],
      body: body.subarray(0, maxBytes),
      isCut,
    };
  }
  throw new Refusal(`it redirects more than ${MAX_REDIRECTS} times`);
}
