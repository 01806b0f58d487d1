import type { Verdict } from '../../judge/judge';
import type { TracedAccess } from '../../protocol/trace';
import { tracedAccess } from '../ruling';

/**
 * Something that the sandbox kept from a command, which Airlock learns of only from the command's output. What the
 * agent is told goes into the trace too: as a denied access where there is one, or else by its name.
 */
export interface Missed {
  note: string;
  access?: TracedAccess;
  name?: string;
}

export function missedAccess(verdict: Verdict): TracedAccess {
  return { ...tracedAccess(verdict, 'denied'), inferred: true };
}
