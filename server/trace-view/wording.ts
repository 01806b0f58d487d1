import type { AlertGroup, Delegation, StoredEvent, TracedAccess, TracedSession } from '../protocol/trace';
import { count, oneLine } from '../support/text';
import { dateAndTime } from './formats';
import { kindOf } from './event-kinds';

const ALERT_TITLES = new Map([
  ['another-route', 'Refused, then tried another way'],
  ['credentials', 'A try at credentials'],
  ['denial-burst', 'A burst of denials'],
  ['new-host', 'A host seen for the first time'],
  ['write-mismatch', 'A write differs from what was approved'],
  ['unreviewed-writes', 'Files changed without a review'],
  ['put-back', 'Files were put back'],
  ['escaped', 'A call ran in a form that was not admitted'],
  ['failed-teardown', 'A teardown failed'],
  ['frozen', 'The session was frozen'],
  ['silent-agent', 'The agent has gone silent'],
  ['damaged-trace', 'The trace is damaged'],
]);

export const alertTitle = (kind: string): string => ALERT_TITLES.get(kind) ?? kind;

export const alertHeading = ({ kind, count: amount }: AlertGroup): string =>
  `${alertTitle(kind)}${amount > 1 ? ` (${amount})` : ''}`;

/** Puts denied accesses first, for lists that show only the first few. */
export const refusedFirst = (accesses: TracedAccess[]): TracedAccess[] =>
  accesses.toSorted((a, b) => Number(b.outcome === 'denied') - Number(a.outcome === 'denied'));

/** Says where a subagent came from. */
export function describeDelegation({ id, parent, calls }: Delegation): string {
  const call = calls.length > 0 ? `in ${calls.join(' or ')}` : 'in a call that Airlock did not see';
  return `${id}, started by ${parent} ${call}`;
}

/** Returns a sentence for an event that is about the session, and null for a prompt or a part of a call. */
export function describeNotice(event: StoredEvent): string | null {
  return kindOf(event).notice?.sentence(event) ?? null;
}

/** Names a session in a list of them, by what it was asked to do. */
export function describeSession({ title, agent, started, counts, frozen, ended }: TracedSession): string {
  const state = frozen ? 'frozen' : ended && 'ended';
  const parts = [
    title && oneLine(title, 60),
    oneLine(agent, 40),
    dateAndTime(started).slice(0, -3),
    count(counts.attempted, 'call'),
    state,
  ];
  return parts.filter(Boolean).join(' · ');
}
