import type { TraceEvent } from '../protocol/trace';
import { withoutColours } from './output-tail';
import { type Draft, draftValue, Passage, type Redactor } from './redact';

/** Ids, hashes and enumerations, which queries depend on. Any other text is redacted. */
const VERBATIM = new Set([
  'type',
  'session',
  'workspace',
  'conversation',
  'sandbox',
  'parent',
  'subagent',
  'user',
  'approver',
  'prompt',
  'call',
  'calls',
  'review',
  'grant',
  'revoked',
  'id',
  'policy',
  'digest',
  'before',
  'after',
  'expires',
  'level',
  'action',
  'effect',
  'risk',
  'outcome',
  'answer',
  'kind',
  'rule',
  'source',
  'address',
]);

// Limits, in characters.
const ID_LENGTH = 4096;
const TEXT_LENGTH = 32 * 1024;
const ARGUMENTS = { values: 2000, characters: 64 * 1024, length: 16 * 1024 };
const DIFFS = { values: Infinity, characters: 2 * 1024 * 1024, length: 256 * 1024 };

function draftEvent(event: TraceEvent, passages: Passage[]): Draft {
  const diffs = { ...DIFFS };
  const draft = (key: string, value: unknown): Draft => {
    if (key === 'args') return draftValue(value, passages, { ...ARGUMENTS });
    if (key === 'proposed' || key === 'landed') return draftValue(value, passages, diffs);
    if (typeof value === 'string') {
      if (VERBATIM.has(key)) return () => value.slice(0, ID_LENGTH);
      const passage = new Passage(key === 'output' ? withoutColours(value) : value, TEXT_LENGTH);
      passages.push(passage);
      return () => passage.text;
    }
    if (typeof value !== 'object' || value === null) return () => value;
    if (Array.isArray(value)) {
      const items = value.map((item) => draft(key, item));
      return () => items.map((item) => item());
    }
    const fields = Object.entries(value).map(([name, field]) => [name, draft(name, field)] as const);
    return () => Object.fromEntries(fields.map(([name, field]) => [name, field()]));
  };
  return draft('', event);
}

/** Copies of the events as they are now, redacted and cut to size. */
export async function redactEvents(events: TraceEvent[], redactor: Redactor): Promise<TraceEvent[]> {
  const passages: Passage[] = [];
  const drafts = events.map((event) => draftEvent(event, passages));
  await redactor.apply(passages);
  return drafts.map((draft) => draft() as TraceEvent);
}
