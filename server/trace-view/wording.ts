import { count } from '../support/text';
import { describeScopes } from '../protocol/scope';
import type { AlertGroup, Delegation, StoredEvent, TracedAccess } from '../protocol/trace';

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

export const shortHash = (hash: string): string => hash.slice(0, 8);

export const clockTime = (time: string | number): string => new Date(time).toLocaleTimeString('sv');

export const dateAndTime = (time: string): string => new Date(time).toLocaleString('sv');

export function duration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (seconds < 10) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export function byteSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** For lists that show only the first few. */
export const refusedFirst = (accesses: TracedAccess[]): TracedAccess[] =>
  accesses.toSorted((a, b) => Number(b.outcome === 'denied') - Number(a.outcome === 'denied'));

/** Where a subagent came from. */
export function describeDelegation({ id, parent, calls }: Delegation): string {
  const call = calls.length > 0 ? `in ${calls.join(' or ')}` : 'in a call that Airlock did not see';
  return `${id}, started by ${parent} ${call}`;
}

/** A sentence for an event that is about the session; null for a prompt or a part of a call. */
export function describeNotice(event: StoredEvent): string | null {
  switch (event.type) {
    case 'session':
      return [
        `${event.user} started a session with ${event.agent}.`,
        event.scopes && `Its scope is ${describeScopes(event.scopes)}.`,
        event.expires && `It expires at ${dateAndTime(event.expires)}.`,
        event.labels && `It carries the labels ${event.labels.join(', ')}.`,
      ]
        .filter(Boolean)
        .join(' ');
    case 'pause':
      return event.until === null
        ? `The pause was ended by ${event.user}.`
        : `${event.user} paused Airlock until ${dateAndTime(event.until)}. Calls are recorded, and not judged.`;
    case 'policy':
      return `The policy is now ${shortHash(event.policy)}.`;
    case 'grant': {
      const until = event.expires ? ` until ${dateAndTime(event.expires)}` : '';
      return `${event.approver} granted ${event.action} ${event.pattern}${until}: ${event.reason}`;
    }
    case 'revoke':
      return `${event.user} revoked ${event.grant}.`;
    case 'undo': {
      const files = event.paths.length === 1 ? event.paths[0] : count(event.paths.length, 'file');
      return event.failed === undefined
        ? `${event.user} ${event.redo ? 'brought' : 'took'} back the changes to ${files}.`
        : `The changes to ${files} were not ${event.redo ? 'brought' : 'taken'} back after all: ${event.failed}`;
    }
    case 'alert':
      return event.message;
    case 'teardown':
      return `The session ended: ${event.reason}`;
    default:
      return null;
  }
}
