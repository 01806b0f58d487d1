// Sends traces to an OpenTelemetry collector. The outbox records how far each session has been sent. A timer reads on
// from there, turns events into spans and posts them in batches, and waits longer after each failure.
import { unescape } from 'node:querystring';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { describeError } from '../../support/errors';
import { count, oneLine } from '../../support/text';
import { Outbox, type UnsentSession } from './outbox';
import { SessionIndex } from '../panel/session-index';
import { exportRequest, type Span, spansFor } from './spans';
import { parseEvent, readLines, sizeOf, traceFiles } from '../trace-files';

const BATCH = { delay: 1000, spans: 256, bytes: 1024 * 1024 };
const LONGEST_DELAY_MS = 5 * 60_000;
/** No more than this is read of a collector's answer. */
const ANSWER_BYTES = 64 * 1024;
const TIMEOUT_MS = 10_000;
const CLOSING_TIMEOUT_MS = 2000;
/** This many events are turned into spans before waiting calls get a turn. */
const EVENTS_PER_TURN = 16;
/** The collector will never take this batch. Any other failure may pass, or be put right. */
const REJECTED = new Set([400, 413]);

async function post(endpoint: string, spans: Span[], signal: AbortSignal): Promise<[Response, string]> {
  const url = new URL(endpoint);
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/*$/, '/v1/traces');
  const headers = new Headers({ 'content-type': 'application/json' });
  if (url.username || url.password) {
    const login = unescape(`${url.username}:${url.password}`);
    headers.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
    url.username = url.password = '';
  }
  const body = JSON.stringify(exportRequest(spans));
  const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
  return [response, await startOfBody(response)];
}

/** The status has said whether the batch arrived, so a body that fails or does not end changes nothing. */
async function startOfBody({ body }: Response): Promise<string> {
  let read = Buffer.alloc(0);
  try {
    for await (const chunk of body ?? []) {
      read = Buffer.concat([read, chunk as Uint8Array]);
      if (read.length > ANSWER_BYTES) break;
    }
  } catch {
    return '';
  }
  return read.toString();
}

const answerSchema = z.object({
  partialSuccess: z.object({
    rejectedSpans: z.coerce.number().default(0),
    errorMessage: z.string().default(''),
  }),
});

/** A collector can take a batch and still reject some of its spans, which must not be sent again. */
function describePartialSuccess(body: string, sent: number): string | null {
  let answer;
  try {
    answer = answerSchema.parse(JSON.parse(body)).partialSuccess;
  } catch {
    return null;
  }
  const why = answer.errorMessage && `: ${oneLine(answer.errorMessage, 500)}`;
  if (answer.rejectedSpans > 0)
    return `the collector rejected ${answer.rejectedSpans} of ${count(sent, 'span')}${why}`;
  return why ? `the collector warned${why}` : null;
}

function retryAfter(response: Response): number {
  const value = response.headers.get('retry-after') ?? '';
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0;
}

/** Sends what traces gain to an OTLP collector, at least once. It has a timer only while something is unsent. */
export class SpanSender {
  readonly outbox: Outbox;
  private timer: NodeJS.Timeout | undefined;
  private sending: Promise<void> | undefined;
  private request: AbortController | undefined;
  private delay = BATCH.delay;
  private askedDelay = 0;
  private hasNewEvents = false;
  private state: 'open' | 'closing' | 'closed' = 'open';

  constructor(
    private readonly folder: string,
    private readonly endpointFor: (workspace: string) => string | null,
    private readonly report: (error: unknown) => void,
  ) {
    this.outbox = new Outbox(folder);
    if (this.outbox.list().length > 0) this.schedule();
  }

  add(unsent: UnsentSession): void {
    this.outbox.add(unsent);
    this.hasNewEvents = true;
    this.schedule();
  }

  /** Makes one short, last attempt. What is left goes after the next start. */
  async close(): Promise<void> {
    if (this.state !== 'open') return;
    this.state = 'closing';
    clearTimeout(this.timer);
    const deadline = setTimeout(() => {
      this.state = 'closed';
      this.request?.abort();
    }, CLOSING_TIMEOUT_MS);
    await this.sending;
    await this.sendAll().catch(this.report);
    clearTimeout(deadline);
  }

  private schedule(): void {
    if (this.timer || this.sending || this.state !== 'open') return;
    const delay = Math.min(
      LONGEST_DELAY_MS,
      Math.max(this.askedDelay, this.delay * (0.75 + Math.random() / 4)),
    );
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.sending = this.takeTurn();
    }, delay).unref();
  }

  private async takeTurn(): Promise<void> {
    this.hasNewEvents = false;
    this.askedDelay = 0;
    const done = await this.sendAll().catch(this.report);
    this.delay = done ? BATCH.delay : Math.min(LONGEST_DELAY_MS, this.delay * 2);
    this.sending = undefined;
    if (!done || this.hasNewEvents) this.schedule();
  }

  /**
   * Returns whether nothing failed. One session's failure holds up no other, unless the collector asks for a pause.
   */
  private async sendAll(): Promise<boolean> {
    let done = true;
    for (const unsent of this.outbox.list()) {
      if (this.state === 'closed' || this.askedDelay > 0) return false;
      try {
        const endpoint = this.endpointFor(unsent.workspace);
        if (endpoint !== null) await this.sendSession(endpoint, unsent);
      } catch (error) {
        done = false;
        const cause = error instanceof Error ? (error.cause ?? error) : error;
        await this.outbox.update({ ...unsent, error: describeError(cause) });
      }
    }
    return done;
  }

  private async sendSession(endpoint: string, unsent: UnsentSession): Promise<void> {
    const { events } = traceFiles(this.folder, unsent.workspace, unsent.session);
    const end = sizeOf(events);
    while (unsent.from < end && this.state !== 'closed') {
      const { spans, to } = await this.nextBatch(unsent, end);
      if (spans.length > 0) await this.send(endpoint, spans);
      unsent.from = to;
      delete unsent.error;
      await this.outbox.update(unsent);
    }
    if (unsent.from >= sizeOf(events)) this.outbox.remove(unsent);
  }

  private async nextBatch(
    { workspace, session, from }: UnsentSession,
    end: number,
  ): Promise<{ spans: Span[]; to: number }> {
    const files = traceFiles(this.folder, workspace, session);
    const spans: Span[] = [];
    let bytes = 0;
    let seen = 0;
    for (const line of readLines(files.events, from, end)) {
      const event = parseEvent(line.bytes);
      const made = event
        ? SessionIndex.with(files, workspace, session, (index) => spansFor(index, event, line.to))
        : [];
      spans.push(...made);
      bytes += JSON.stringify(made).length;
      if (spans.length >= BATCH.spans || bytes >= BATCH.bytes) return { spans, to: line.to };
      if (++seen % EVENTS_PER_TURN === 0) await setImmediate();
    }
    return { spans, to: end };
  }

  /** Spans that will never arrive are logged, and the last such loss is kept for `trace stats`. */
  private noteLoss(message: string | null): void {
    if (message === null) return;
    this.report(message);
    this.outbox.noteLoss(message);
  }

  private async send(endpoint: string, spans: Span[]): Promise<void> {
    const request = (this.request = new AbortController());
    if (this.state === 'closed') request.abort();
    const timeout = setTimeout(() => request.abort(new Error('the collector did not answer')), TIMEOUT_MS);
    const [response, body] = await post(endpoint, spans, request.signal).finally(() => clearTimeout(timeout));
    if (response.ok) return this.noteLoss(describePartialSuccess(body, spans.length));
    const error = new Error(`the collector answered ${response.status}`);
    if (REJECTED.has(response.status))
      return this.noteLoss(`${error.message}; dropped ${count(spans.length, 'span')}`);
    this.askedDelay = retryAfter(response);
    throw error;
  }
}
