import type { VNode } from 'preact';
import type { TracedAccess } from '../protocol/trace';
import { count, oneLine } from '../support/text';
import { describeDecision } from './account';
import { ResultLabel, Sentence } from './session-parts';
import { byteSize } from './formats';
import { refusedFirst } from './wording';

const SHOWN_ACCESSES = 200;
const SHOWN_PER_HOST = 20;

export type Decided = Pick<TracedAccess, 'effect' | 'rule' | 'source' | 'policy'>;

/** Makes a rule's `file:line` a link, where the page can open one. */
export type RuleLink = (decided: Decided & { source: string }) => VNode;

export function Rule({ by, link }: { by: Decided; link?: RuleLink }): VNode {
  const { source } = by;
  return (
    <span>
      {`${describeDecision(by)} `}
      {source !== null && (link ? link({ ...by, source }) : <code>{oneLine(source)}</code>)}
    </span>
  );
}

export function More({ amount }: { amount: number }): VNode | null {
  if (amount <= 0) return null;
  return <p class="dim">{`${amount.toLocaleString('en')} more are in the JSON Lines export.`}</p>;
}

function describeTraffic(accesses: TracedAccess[]): string {
  const total = (way: 'sent' | 'received'): number =>
    accesses.reduce((sum, { connection }) => sum + (connection?.[way] ?? 0), 0);
  const [sent, received] = [total('sent'), total('received')];
  return sent + received > 0 ? `${byteSize(sent)} sent, ${byteSize(received)} received` : '';
}

/** Draws accesses that differ only in their traffic as one row. */
function AccessRow({ alike, link }: { alike: TracedAccess[]; link?: RuleLink }): VNode | null {
  const [access] = alike;
  if (!access) return null;
  const { connection } = access;
  const times = alike.length > 1 && `${alike.length.toLocaleString('en')} times`;
  const facts = [times, connection?.status, connection?.address, describeTraffic(alike)].filter(Boolean);
  return (
    <tr>
      <td>
        <ResultLabel result={access.outcome} />
      </td>
      <td>{oneLine(connection?.method ?? access.kind ?? access.action, 20)}</td>
      <td class="wide">
        <div class="target">{oneLine(access.target, 1000)}</div>
        <div class="dim">
          <Rule by={access} link={link} />
        </div>
        {access.effect === 'deny' && access.reason && (
          <div class="dim">
            <Sentence text={access.reason} />
          </div>
        )}
        {facts.length > 0 && <div class="dim">{oneLine(facts.join(' · '))}</div>}
      </td>
    </tr>
  );
}

interface Props {
  accesses: TracedAccess[];
  link?: RuleLink;
}

export function Accesses({ accesses, link }: Props): VNode | null {
  if (accesses.length === 0) return null;
  return (
    <>
      <h3>Accesses</h3>
      <table aria-label="Accesses">
        {refusedFirst(accesses)
          .slice(0, SHOWN_ACCESSES)
          .map((access) => (
            <AccessRow alike={[access]} link={link} />
          ))}
      </table>
      <More amount={accesses.length - SHOWN_ACCESSES} />
    </>
  );
}

function groupedBy(
  accesses: TracedAccess[],
  keyOf: (access: TracedAccess) => string,
): Map<string, TracedAccess[]> {
  const groups = new Map<string, TracedAccess[]>();
  for (const access of accesses) {
    const key = keyOf(access);
    const group = groups.get(key) ?? [];
    group.push(access);
    groups.set(key, group);
  }
  return groups;
}

const placeOf = ({ connection, target }: TracedAccess): string =>
  connection ? `${connection.host}:${connection.port}` : target;

function Host({ place, accesses, link }: Props & { place: string }): VNode {
  const refused = accesses.filter(({ outcome }) => outcome === 'denied').length;
  const rows = [
    ...groupedBy(accesses, ({ outcome, target, rule, source, connection }) =>
      JSON.stringify([
        outcome,
        target,
        rule,
        source,
        connection?.method,
        connection?.status,
        connection?.address,
      ]),
    ).values(),
  ];
  const noun = accesses.every(({ connection }) => connection?.method) ? 'request' : 'connection';
  const facts = [count(accesses.length, noun), describeTraffic(accesses)].filter(Boolean);
  return (
    <details class="host" open={refused > 0}>
      <summary>
        <b class="target">{oneLine(place)}</b>
        <span class="dim">{` ${facts.join(' · ')}${refused > 0 ? ' · ' : ''}`}</span>
        {refused > 0 && <span class="denied">{`${refused.toLocaleString('en')} refused`}</span>}
      </summary>
      <table aria-label={oneLine(place)}>
        {rows.slice(0, SHOWN_PER_HOST).map((alike) => (
          <AccessRow alike={alike} link={link} />
        ))}
      </table>
      <More amount={rows.slice(SHOWN_PER_HOST).flat().length} />
    </details>
  );
}

/** Shows connections by host. A host that was refused something comes first, and is open. */
export function Connections({ accesses, link }: Props): VNode | null {
  if (accesses.length === 0) return null;
  const hosts = [...groupedBy(refusedFirst(accesses), placeOf)];
  return (
    <>
      <h3>Connections</h3>
      {hosts.slice(0, SHOWN_ACCESSES).map(([place, own]) => (
        <Host place={place} accesses={own} link={link} />
      ))}
      <More amount={hosts.slice(SHOWN_ACCESSES).flatMap(([, own]) => own).length} />
    </>
  );
}
