import {
  type AdmittedTool,
  admitTool,
  type Call,
  continueTool,
  hasReference,
  REFERENCE_MINUTES,
  References,
} from '../gate';
import type { Outcome } from '../protocol/trace';
import { describeError } from '../support/errors';
import type { McpConnection } from './connection';
import {
  callParams,
  digestOf,
  ERROR,
  errorReply,
  type Id,
  isModern,
  type Params,
  type Reply,
} from './messages';
import { failure, markedAsAirlocks, textBlocks } from './results';
import { CallMemory, type Retries } from './retries';
import type { ToolFilter } from './tool-filter';
import type { Upstream } from './upstream';

const CONCEALED = `each airlock-secret-… here stands for a secret. For ${REFERENCE_MINUTES} minutes you can pass it, as it is, to this server's tools.`;
const NOT_AN_ERROR = 'this is not an error. The call went through as described here, so do not repeat it.';
const UNCERTAIN =
  'the same call was cancelled after the server had it, and may have taken effect. Check that first. If it did not, send the call once more.';

export interface IncomingCall {
  id: Id;
  params: Params;
  signal: AbortSignal;
  /** This is called with each review's id, and with null once the server has the call. */
  waiting(review: string | null): void;
}

/** A call that was admitted, and has yet to give its result. */
interface Admitted {
  call: Call;
  args: Record<string, unknown>;
  /** What the agent is to be told with the result. */
  notes: string[];
  outcome: Outcome;
  isRefused: boolean;
}

function failed(params: Params, why: string): Reply {
  return { result: { ...failure(why), ...(isModern(params) && { resultType: 'complete' }) } };
}

/**
 * Adds notes to a result. With `asError` the structured content is dropped, which the protocol allows only for
 * an error.
 */
function withNotes({ result, error }: Reply, notes: string[], asError: boolean): Reply {
  if (notes.length === 0) return { result, error };
  if (error) return { error: { ...error, message: [String(error.message), ...notes].join('\n') } };
  const { content, structuredContent, ...rest } = result ?? {};
  const own: unknown[] = Array.isArray(content) ? content : [];
  if (!asError) return { result: { ...result, content: [...own, ...textBlocks(notes)] } };
  const inPlace = own.length === 0 && structuredContent ? [JSON.stringify(structuredContent)] : [];
  return { result: { ...rest, content: [...own, ...textBlocks([...inPlace, ...notes])], isError: true } };
}

/** Takes the `tools/call` requests for one wrapped server through the gate. */
export class RelayedCalls {
  /** The calls whose server has asked the client for more input. */
  private readonly unfinished = new CallMemory<Admitted>();
  private readonly cancelled = new CallMemory<true>();

  constructor(
    private readonly connection: McpConnection,
    private readonly server: string,
    private readonly upstream: Upstream,
    private readonly definitions: ToolFilter,
    private readonly retries: Retries<Reply>,
  ) {}

  private get references(): References {
    return References.of(this.connection.session);
  }

  answer(incoming: IncomingCall): Promise<Reply> {
    const { params, signal } = incoming;
    const parsed = callParams.safeParse(params);
    if (!parsed.success)
      return Promise.resolve(
        errorReply(ERROR.params, 'a call needs a name, and arguments that are an object'),
      );
    const { _meta, ...call } = params;
    return this.retries.once(_meta, call, signal, () =>
      this.admitAndSend(incoming, parsed.data.name, parsed.data.arguments ?? {}).catch((error: unknown) =>
        failed(params, describeError(error)),
      ),
    );
  }

  private async admitAndSend(
    incoming: IncomingCall,
    name: string,
    given: Record<string, unknown>,
  ): Promise<Reply> {
    const { params, signal } = incoming;
    const digest = digestOf(name, given);
    const { obstacle, isRepeatable } = await this.definitions.check(name, params, signal);
    const target = `${this.server}/${name}`;
    const isContinued = params.inputResponses !== undefined || params.requestState !== undefined;
    const earlier = isContinued ? this.unfinished.take(digestOf(digest, params.requestState)) : undefined;
    const waiting = (review: string): void => incoming.waiting(review);
    const call = earlier
      ? earlier.call.with({ signal, waiting })
      : await this.connection.startCall(
          { tool: target, args: given, signal, waiting },
          { server: this.server, tool: name, args: given },
        );
    const tool = {
      server: this.server,
      target,
      references: this.references,
      obstacle: obstacle ?? earlier?.call.session.halt ?? (this.cancelled.take(digest) && UNCERTAIN),
    };
    const ruling: AdmittedTool = earlier
      ? await continueTool(call, tool, earlier.args)
      : await admitTool(call, tool);
    const news = call.news.deliver();
    if (!ruling.allowed) return failed(params, [ruling.reason, ...markedAsAirlocks(news)].join('\n'));

    const notes = markedAsAirlocks([ruling.note, ...news]);
    const outcome = ruling.note ? 'modified' : 'executed';
    const admitted: Admitted = { args: ruling.args, notes, outcome, isRefused: false, ...earlier, call };
    try {
      const reply = await this.send(
        incoming,
        target,
        admitted,
        () => isRepeatable || this.cancelled.set(digest, true),
      );
      if (reply.result?.resultType !== 'input_required')
        return await this.finish(admitted, reply, params._meta);
      this.unfinished.set(digestOf(digest, reply.result.requestState), admitted);
      await call.record(call.outcome(admitted.outcome, 'the server asked its client for more input'));
      return reply;
    } catch (error) {
      const why = [describeError(error), ...admitted.notes].join('\n');
      await call.record(call.outcome('failed', why));
      return failed(params, why);
    }
  }

  /** Sends the call to the server. What the server wrote is taken through the gate, whether or not it answers. */
  private async send(
    incoming: IncomingCall,
    target: string,
    admitted: Admitted,
    onCancelled: () => void,
  ): Promise<Reply> {
    const { id, params, signal } = incoming;
    const { upstream } = this;
    const { args } = this.references.resolve(admitted.args, this.server);
    const finishWatching = await upstream.process.watch(admitted.call, target);
    try {
      incoming.waiting(null);
      const answered = upstream.request('tools/call', { ...params, arguments: args }, signal, id);
      signal.addEventListener('abort', onCancelled);
      const { result, error } = await answered;
      return { result: await upstream.conceal(result), error: await upstream.conceal(error) };
    } finally {
      const { notes, outcome, refused } = await finishWatching();
      signal.removeEventListener('abort', onCancelled);
      admitted.notes.push(...markedAsAirlocks(notes));
      admitted.isRefused ||= refused;
      if (outcome !== 'executed') admitted.outcome = outcome;
    }
  }

  private async finish(
    { call, notes, outcome, isRefused }: Admitted,
    reply: Reply,
    meta: Params['_meta'],
  ): Promise<Reply> {
    await call.record({
      type: 'outcome',
      call: call.id,
      outcome: outcome === 'executed' && (reply.error || reply.result?.isError) ? 'failed' : outcome,
      note: notes.join('\n') || undefined,
      output: JSON.stringify(reply.error ?? reply.result?.content ?? []),
    });
    // A note may hold a diff of what the server wrote, with the secrets that it was given.
    const told = await this.upstream.conceal({ notes });
    // An agent that gives call ids shows its model only the structured content, which has no room for a note.
    const wouldBeLost =
      notes.length > 0 &&
      reply.result?.structuredContent !== undefined &&
      this.retries.agentCallId(meta) !== undefined;
    const isSuccess = wouldBeLost && !isRefused && reply.result?.isError !== true;
    const more = markedAsAirlocks([isSuccess && NOT_AN_ERROR, hasReference(reply) && CONCEALED]);
    return withNotes(reply, [...told.notes, ...more], isRefused || wouldBeLost);
  }
}
