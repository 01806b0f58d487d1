import { type FoundTrace, inPeriod, narrowsCalls, type Query, readCalls } from '../find';
import { callOf } from '../fold';
import { parseEvent, readLines } from '../trace-files';

/** Returns the stored lines that the query selects, byte for byte, so that a whole session's chain still checks. */
export function* exportLines(
  traces: FoundTrace[],
  query: Query,
  damaged?: (session: string) => void,
): Generator<string> {
  const narrow = narrowsCalls(query);
  const whole = !narrow && query.since === undefined && query.until === undefined;
  for (const trace of traces) {
    const calls = new Set(whole ? [] : readCalls(trace, query).map(({ id }) => id));
    if (narrow && calls.size === 0) continue;
    for (const { bytes } of readLines(trace.events)) {
      const event = parseEvent(bytes);
      if (!event) {
        damaged?.(trace.identity.session);
        continue;
      }
      const about = event.type === 'alert' ? event.calls : [callOf(event) ?? []].flat();
      const belongs =
        about.length > 0 ? about.some((call) => calls.has(call)) : !narrow && inPeriod(query, event.time);
      if (whole || belongs || event.type === 'session') yield `${bytes.toString()}\n`;
    }
  }
}
