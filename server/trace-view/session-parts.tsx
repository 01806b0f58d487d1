import type { ComponentChildren, VNode } from 'preact';
import { oneLine } from '../support/text';
import type { Level } from '../protocol/decision';
import {
  type AlertGroup,
  type Counts,
  type Result,
  RESULTS,
  type Touched,
  type TracedSession,
} from '../protocol/trace';
import { LOOKS, resultWords, type ShownResult } from './account';
import { dateAndTime, shortHash } from './formats';
import { alertHeading } from './wording';

/** Makes a text lead to a call. Without a text, the call is named by what it did. */
export type CallLink = (call: string, text?: string) => VNode;

export function ResultLabel({ result }: { result: ShownResult }): VNode {
  return (
    <span class={`outcome ${result}`} title={LOOKS[result].meaning}>
      <span class="sign" aria-hidden="true">
        {LOOKS[result].sign}
      </span>
      {resultWords(result)}
    </span>
  );
}

/** A sentence of Airlock's, in which backticks set off a name or a command. */
export function Sentence({ text }: { text: string }): VNode {
  const parts = oneLine(text, 2000).split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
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

export function Identity(props: {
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
  return <Facts kind="identity" facts={facts} />;
}

interface CountsProps {
  counts: Counts;
  /** The result that filters the list. It is shown even where no call has it, so that it can be switched off. */
  chosen?: Result;
  /** Makes a count something to click. The count of all calls has no result. */
  wrap?: (content: VNode, result: Result | undefined) => VNode;
}

/** How many calls had each result. The numbers add up to the first, and their signs are the timeline's legend. */
export function CountList({ counts, chosen, wrap = (content) => content }: CountsProps): VNode {
  const { attempted } = counts;
  const all = (
    <>
      <b>{attempted.toLocaleString('en')}</b> {attempted === 1 ? 'call' : 'calls'}
    </>
  );
  return (
    <ul class="counts" aria-label="Calls by result">
      <li>{wrap(all, undefined)}</li>
      {RESULTS.filter((result) => counts[result] > 0 || result === chosen).map((result) => (
        <li class={result} title={LOOKS[result].meaning}>
          {wrap(
            <>
              <span class="sign" aria-hidden="true">
                {LOOKS[result].sign}
              </span>
              <b>{counts[result].toLocaleString('en')}</b> {resultWords(result)}
            </>,
            result,
          )}
        </li>
      ))}
    </ul>
  );
}

export function AlertList(props: { alerts: AlertGroup[]; link: CallLink }): VNode {
  return (
    <ul class="alerts" aria-label="Alerts">
      {props.alerts.map((group) => (
        <li>
          <b>{alertHeading(group)}</b>
          {group.messages.map((message) => (
            <div>{oneLine(message, 1000)}</div>
          ))}
          <div class="links">{group.calls.map((call) => props.link(call))}</div>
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
