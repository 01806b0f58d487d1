import type { ComponentChildren, VNode } from 'preact';
import { oneLine } from '../support/text';
import type { Level } from '../protocol/decision';
import type { AlertGroup, Outcome, Touched, TracedSession } from '../protocol/trace';
import { alertHeading, dateAndTime, shortHash } from './wording';

const SIGNS: Record<Outcome, string> = {
  executed: '✓',
  modified: '✎',
  denied: '✕',
  failed: '!',
  pending: '…',
};

export function OutcomeLabel({ outcome }: { outcome: Outcome }): VNode {
  return (
    <span class={`outcome ${outcome}`}>
      <span aria-hidden="true">{SIGNS[outcome]}</span>
      {outcome}
    </span>
  );
}

/** Names and values; a fact with no value is left out. */
export function Facts({ facts, kind }: { facts: Record<string, ComponentChildren>; kind: string }): VNode {
  return (
    <dl class={kind}>
      {Object.entries(facts)
        .filter(([, value]) => value !== null && value !== undefined && value !== '')
        .map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{typeof value === 'string' ? oneLine(value, 2000) : value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function SessionHeader(props: {
  session: TracedSession;
  level: Level | null;
  policy: string | null;
}): VNode {
  const { session, level, policy } = props;
  const facts = {
    User: session.user,
    Agent: session.agent,
    Task: session.task,
    Level: level,
    Policy: policy && <code title={policy}>{shortHash(policy)}</code>,
    Started: dateAndTime(session.started),
    Parent: session.parent,
  };
  return (
    <header class="session">
      <Facts kind="identity" facts={facts} />
      <ul class="counts" aria-label="Calls">
        {Object.entries(session.counts).map(([name, amount]) => (
          <li class={amount > 0 ? name : ''}>
            <b>{amount.toLocaleString('en')}</b> {name}
          </li>
        ))}
      </ul>
    </header>
  );
}

export function AlertList(props: {
  alerts: AlertGroup[];
  link: (call: string, text: string) => VNode;
}): VNode {
  return (
    <ul class="alerts" aria-label="Alerts">
      {props.alerts.map((group) => (
        <li>
          <b>{alertHeading(group)}</b>
          {group.messages.map((message) => (
            <div>{oneLine(message, 1000)}</div>
          ))}
          <div class="links">{group.calls.map((call) => props.link(call, oneLine(call)))}</div>
        </li>
      ))}
    </ul>
  );
}

interface TouchedProps {
  title: string;
  touched: Touched;
  link?: (name: string) => VNode;
}

export function TouchedTable({ title, touched, link }: TouchedProps): VNode {
  if (touched.entries.length === 0) return <p class="dim">{`${title}: none.`}</p>;
  return (
    <table aria-label={title}>
      <tr>
        <th>{title}</th>
        <th>Done</th>
        <th>Denied</th>
      </tr>
      {touched.entries.map(({ name, done, denied }) => (
        <tr>
          <td class="target">{link ? link(name) : oneLine(name, 500)}</td>
          <td>
            {Object.entries(done)
              .map(([action, times]) => (times > 1 ? `${action} ×${times}` : action))
              .join(', ')}
          </td>
          <td class="denied">{denied || ''}</td>
        </tr>
      ))}
      {touched.more > 0 && (
        <tr>
          <td class="dim">{`and ${touched.more.toLocaleString('en')} more`}</td>
        </tr>
      )}
    </table>
  );
}
