import { hostname } from 'node:os';
import { type CallDetails, OUTCOMES, type SessionIdentity, type StoredEvent } from '../../protocol/trace';
import { isProblem } from '../../trace-view/account';
import { kindOf } from '../../trace-view/event-kinds';
import { refusedFirst } from '../../trace-view/wording';
import { sha256 } from '../../support/ids';
import type { SessionIndex } from '../panel/session-index';

/** A span in OTLP's JSON encoding. */
export type Span = Record<string, unknown>;

const SPAN_KIND_INTERNAL = 1;
const STATUS_CODE_ERROR = 2;
const MAX_ACCESSES = 64;
const MAX_LENGTH = 1024;

type Value = string | number | string[] | null | undefined;

function encode(value: NonNullable<Value>): object {
  if (typeof value === 'number') return { intValue: String(Math.round(value)) };
  if (typeof value !== 'string') return { arrayValue: { values: value.slice(0, MAX_ACCESSES).map(encode) } };
  // By way of UTF-8, since a collector refuses a whole batch over half a surrogate pair.
  return { stringValue: Buffer.from(value.slice(0, MAX_LENGTH)).toString() };
}

const attributes = (values: Record<string, Value>): object[] =>
  Object.entries(values).flatMap(([key, value]) =>
    value === null || value === undefined || value === '' ? [] : [{ key, value: encode(value) }],
  );

const nanoseconds = (time: string): string => `${Date.parse(time)}000000`;

/** Ids come from the record, so a span that is sent twice is the same span. */
function span(
  identity: SessionIdentity,
  event: StoredEvent,
  name: string,
  more: Record<string, Value>,
  id = '',
): Span {
  return {
    traceId: sha256(`${identity.workspace}\n${identity.session}`).slice(0, 32),
    spanId: sha256(event.hash + id).slice(0, 16),
    name: Buffer.from(name.slice(0, MAX_LENGTH)).toString(),
    kind: SPAN_KIND_INTERNAL,
    startTimeUnixNano: nanoseconds(event.time),
    endTimeUnixNano: nanoseconds(event.time),
    attributes: attributes({
      'gen_ai.agent.name': identity.agent,
      'gen_ai.conversation.id': identity.conversation,
      'user.name': identity.user,
      'airlock.workspace': identity.workspace,
      'airlock.session.id': identity.session,
      'airlock.session.parent': identity.parent,
      'airlock.task': identity.task,
      'airlock.sandbox.id': identity.sandbox,
      'airlock.event.seq': event.seq,
      'airlock.event.hash': event.hash,
      ...more,
    }),
  };
}

/** Arguments, output, diffs and prompts stay on this machine. */
function callSpan(identity: SessionIdentity, event: StoredEvent, call: CallDetails): Span {
  const error = isProblem(call.result) ? call.result : null;
  const values = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': call.tool,
    'gen_ai.agent.name': call.agent,
    'airlock.subagent.id': call.delegation?.id,
    'airlock.subagent.calls': call.delegation?.calls,
    'error.type': error,
    'airlock.call.id': call.id,
    'airlock.action': call.action,
    'airlock.target': call.target,
    'airlock.effect': call.effect,
    'airlock.outcome': call.outcome,
    'airlock.result': call.result,
    'airlock.rule': call.rule,
    'airlock.risk': call.risk,
    'airlock.level': call.level,
    'airlock.policy': call.policy,
    'airlock.approver': call.approver,
    'airlock.waited_ms': call.waited,
    'airlock.exit_status': call.status,
  };
  return {
    ...span(identity, event, `execute_tool ${call.tool}`, values, call.id),
    startTimeUnixNano: nanoseconds(call.time),
    events: refusedFirst(call.accesses)
      .slice(0, MAX_ACCESSES)
      .map((access) => ({
        timeUnixNano: nanoseconds(event.time),
        name: 'airlock.access',
        attributes: attributes({
          'airlock.action': access.action,
          'airlock.target': access.target,
          'airlock.effect': access.effect,
          'airlock.outcome': access.outcome,
          'airlock.rule': access.rule,
        }),
      })),
    droppedEventsCount: Math.max(0, call.accesses.length - MAX_ACCESSES),
    status: error ? { code: STATUS_CODE_ERROR } : {},
  };
}

/** Returns the spans that an event completes. `to` is the byte offset of its end: nothing later is looked at. */
export function spansFor(index: SessionIndex, event: StoredEvent, to: number): Span[] {
  const identity = index.summary.session;
  if (event.type === 'outcome') {
    const [row] = (event.outcome !== 'pending' && index.findCall(event.call)) || [];
    return row ? [callSpan(identity, event, index.details({ ...row, to }))] : [];
  }
  const { notice } = kindOf(event);
  if (!notice) return [];
  const values = { 'airlock.message': notice.sentence(event), ...notice.spanAttributes?.(event) };
  const spans = [span(identity, event, `airlock.${event.type}`, values)];
  if (event.type !== 'teardown') return spans;
  // Calls that never got an outcome will not get one now.
  index.rows.forEach((row) => {
    if (OUTCOMES[row.state] === 'pending' && row.to < to)
      spans.push(callSpan(identity, event, index.details(row)));
  });
  return spans;
}

export function exportRequest(spans: Span[]): object {
  const resource = { 'service.name': 'airlock', 'service.version': AIRLOCK_VERSION, 'host.name': hostname() };
  return {
    resourceSpans: [
      {
        resource: { attributes: attributes(resource) },
        scopeSpans: [{ scope: { name: 'airlock', version: AIRLOCK_VERSION }, spans }],
      },
    ],
  };
}
