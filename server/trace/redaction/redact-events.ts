import type { TraceEvent } from '../../protocol/trace';
import { kindOf, type TextTreatment } from '../../trace-view/event-kinds';
import { withoutColours } from './output-tail';
import { collectPassages, Passage, type Redactor } from './redact';

// These limits count characters.
const ID_LENGTH = 4096;
const TEXT_LENGTH = 32 * 1024;
const ARGUMENTS = { values: 2000, characters: 64 * 1024, length: 16 * 1024 };
const DIFFS = { values: Infinity, characters: 2 * 1024 * 1024, length: 256 * 1024 };

/** A copy of an event. Its texts go to `passages`, and `fills` put them in once they are redacted. */
function copyEvent(event: TraceEvent, passages: Passage[], fills: (() => void)[]): TraceEvent {
  const diffs = { ...DIFFS };
  const { texts } = kindOf(event);
  // A field that the table of events does not know is redacted, which is the safe answer.
  const treatmentOf = (key: string): TextTreatment =>
    key === 'type' ? 'verbatim' : (Object.hasOwn(texts, key) && texts[key]) || 'redacted';
  function copy(source: object, outerKey: string): unknown {
    const isList = Array.isArray(source);
    const result = (isList ? [...source] : { ...source }) as Record<string, unknown>;
    for (const name of Object.keys(result)) {
      const key = isList ? outerKey : name;
      const value = result[name];
      const treatment = treatmentOf(key);
      if (treatment === 'arguments' || treatment === 'diff') {
        const draft = collectPassages(value, passages, treatment === 'arguments' ? { ...ARGUMENTS } : diffs);
        fills.push(() => (result[name] = draft()));
      } else if (typeof value !== 'string') {
        if (typeof value === 'object' && value !== null) result[name] = copy(value, key);
      } else if (treatment !== 'verbatim') {
        const passage = new Passage(treatment === 'output' ? withoutColours(value) : value, TEXT_LENGTH);
        passages.push(passage);
        fills.push(() => (result[name] = passage.text));
      } else if (value.length > ID_LENGTH) result[name] = value.slice(0, ID_LENGTH);
    }
    return result;
  }
  return copy(event, '') as TraceEvent;
}

/** Copies of the events as they are now, redacted and cut to size. */
export async function redactEvents(events: TraceEvent[], redactor: Redactor): Promise<TraceEvent[]> {
  const passages: Passage[] = [];
  const fills: (() => void)[] = [];
  const copies = events.map((event) => copyEvent(event, passages, fills));
  await redactor.apply(passages);
  for (const fill of fills) fill();
  return copies;
}
