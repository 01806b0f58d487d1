import { type Outcome, type Result, RESULTS } from '../protocol/trace';
import { refusedAccesses } from '../trace-view/account';
import { actIn } from './fold';
import { type FoundTrace, type Query, readSelection } from './find';

export interface TraceStats extends Record<Outcome, number> {
  sessions: number;
  calls: number;
  results: Record<Result, number>;
  /** Denied calls and accesses by the rule that decided; `(default)` where none did. */
  denials: Record<string, number>;
  /** Reviews by how they ended. */
  reviews: Record<string, number>;
  /** Approved or modified, of the reviews that a person answered. Null where none was. */
  approvalRate: number | null;
  /** Milliseconds that reviews waited. */
  waited: { total: number; median: number; longest: number };
  newHosts: string[];
  failedTeardowns: number;
  alerts: Record<string, number>;
}

function tally(names: string[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return Object.fromEntries([...counts].sort((a, b) => b[1] - a[1]));
}

export function gatherStats(traces: FoundTrace[], query: Query): TraceStats {
  const counts = { sessions: 0, calls: 0, executed: 0, modified: 0, denied: 0, failed: 0, pending: 0 };
  const results = Object.fromEntries(RESULTS.map((result) => [result, 0])) as TraceStats['results'];
  const denials: string[] = [];
  const answers: string[] = [];
  const waits: number[] = [];
  const alerts: string[] = [];
  const newHosts = new Set<string>();
  let failedTeardowns = 0;

  for (const trace of traces) {
    const selection = readSelection(trace, query);
    if (!selection) continue;
    if (!selection.others.some((event) => actIn(trace.identity, event))) counts.sessions++;
    for (const event of selection.notices) {
      if (event.type === 'teardown' && event.problems.length > 0) failedTeardowns++;
      if (event.type !== 'alert') continue;
      alerts.push(event.kind);
      if (event.kind === 'new-host' && event.subject) newHosts.add(event.subject);
    }
    for (const call of selection.calls) {
      counts.calls++;
      counts[call.outcome]++;
      results[call.result]++;
      const refused = call.result === 'denied' ? [call] : refusedAccesses(call);
      for (const { rule } of refused) denials.push(rule ?? '(default)');
      for (const { answer, waited } of call.answers) {
        answers.push(answer);
        waits.push(waited);
      }
    }
  }

  const reviews = tally(answers);
  const { approved = 0, modified = 0, denied = 0 } = reviews;
  waits.sort((a, b) => a - b);
  return {
    ...counts,
    results,
    denials: tally(denials),
    reviews,
    approvalRate:
      approved + modified + denied > 0 ? (approved + modified) / (approved + modified + denied) : null,
    waited: {
      total: waits.reduce((sum, wait) => sum + wait, 0),
      median: waits[waits.length >> 1] ?? 0,
      longest: waits.at(-1) ?? 0,
    },
    newHosts: [...newHosts],
    failedTeardowns,
    alerts: tally(alerts),
  };
}
