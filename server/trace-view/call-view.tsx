import type { VNode } from 'preact';
import { oneLine, visible } from '../support/text';
import { describeScopes } from '../protocol/scope';
import type { CallDetails, Connection, TracedAccess, TracedDiff } from '../protocol/trace';
import { Facts, OutcomeLabel } from './session-parts';
import { byteSize, dateAndTime, describeDelegation, duration, refusedFirst, shortHash } from './wording';

const SHOWN_ACCESSES = 200;
const SHOWN_DIFFS = 50;

/** Makes a rule's `file:line` a link, where the page can open one. */
type SourceLink = (source: string) => VNode;

/** Shows text from an agent with its line ends, and spells out any character that could disguise it. */
export const Block = ({ text }: { text: string }): VNode => (
  <pre>{visible(text.replaceAll('\r\n', '\n'))}</pre>
);

function Rule({
  by,
  link,
}: {
  by: Pick<TracedAccess, 'effect' | 'rule' | 'source'>;
  link?: SourceLink;
}): VNode {
  return (
    <span>
      {`${by.effect}, by ${by.rule === null ? 'default' : oneLine(by.rule)} `}
      {by.source !== null && (link ? link(by.source) : <code>{oneLine(by.source)}</code>)}
    </span>
  );
}

function describeConnection({ method, status, address, sent, received }: Connection): string {
  const traffic = `${byteSize(sent)} sent, ${byteSize(received)} received`;
  return oneLine([method, status, address, traffic].filter(Boolean).join(' · '));
}

function Accesses(props: { title: string; accesses: TracedAccess[]; link?: SourceLink }): VNode | null {
  const { title, accesses, link } = props;
  if (accesses.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <table aria-label={title}>
        {refusedFirst(accesses)
          .slice(0, SHOWN_ACCESSES)
          .map((access) => (
            <tr>
              <td>
                <OutcomeLabel outcome={access.outcome} />
              </td>
              <td>{access.kind ?? access.action}</td>
              <td class="wide">
                <div class="target">{oneLine(access.target, 1000)}</div>
                <div class="dim">
                  <Rule by={access} link={link} />
                </div>
                {access.connection && <div class="dim">{describeConnection(access.connection)}</div>}
              </td>
            </tr>
          ))}
      </table>
      <More amount={accesses.length - SHOWN_ACCESSES} />
    </>
  );
}

function More({ amount }: { amount: number }): VNode | null {
  if (amount <= 0) return null;
  return <p class="dim">{`${amount.toLocaleString('en')} more are in the JSON Lines export.`}</p>;
}

function Patch({ title, text }: { title: string; text: string }): VNode {
  const lines = visible(text.replaceAll('\r\n', '\n')).replace(/\n$/, '').split('\n');
  // The heading already names the file.
  const body = lines.slice(
    Math.max(
      0,
      lines.findIndex((line) => line.startsWith('@@')),
    ),
  );
  const kinds: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'dim' };
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <pre class="patch">
        {body.map((line) => (
          <span class={kinds[line.charAt(0)]}>{`${line}\n`}</span>
        ))}
      </pre>
    </figure>
  );
}

function Diff({ diff: { path, proposed, landed }, pending }: { diff: TracedDiff; pending: boolean }): VNode {
  const fate =
    landed === undefined && !pending
      ? 'Proposed; did not land'
      : landed === proposed
        ? 'Landed as proposed'
        : 'Proposed';
  return (
    <>
      <h3 class="target">{oneLine(path, 1000)}</h3>
      <Patch title={fate} text={proposed} />
      {landed !== undefined && landed !== proposed && <Patch title="Landed" text={landed} />}
    </>
  );
}

function describeAnswer({ answer, approver, reason, waited }: CallDetails['answers'][number]): string {
  return `${answer}${approver ? ` by ${approver}` : ''} after ${duration(waited)}${reason ? `: ${reason}` : ''}`;
}

function Section({ title, text }: { title: string; text: string | null }): VNode | null {
  if (!text) return null;
  return (
    <>
      <h3>{title}</h3>
      <Block text={text} />
    </>
  );
}

/** Shows all that is known about a call, the most useful first. */
export function CallView({ call, link }: { call: CallDetails; link?: SourceLink }): VNode {
  const facts = {
    Decision: <Rule by={call} link={link} />,
    Reason: call.reason,
    Review: call.answers.map(describeAnswer).join('; '),
    'Exit status': call.status,
    Undo: call.undone ? 'Its changes were taken back.' : null,
  };
  const took = call.finished && duration(Date.parse(call.finished) - Date.parse(call.time));
  const { delegation } = call;
  const record = {
    Call: `${call.id} · ${call.tool} · ${call.agent}`,
    Time: `${dateAndTime(call.time)}${took ? `, for ${took}` : ''}`,
    Context: `${call.risk} risk · level ${call.level} · policy ${shortHash(call.policy)}`,
    Subagent: delegation && describeDelegation(delegation),
    'Its scope': delegation && describeScopes(delegation.scopes),
    'It expires': delegation && dateAndTime(delegation.expires),
    Sandbox: call.host ? 'None: it runs on the host.' : call.sandbox,
  };
  const only = (net: boolean): TracedAccess[] =>
    call.accesses.filter(({ action }) => (action === 'net') === net);
  return (
    <div class="call">
      <Facts kind="facts" facts={facts} />
      {call.diffs.slice(0, SHOWN_DIFFS).map((diff) => (
        <Diff diff={diff} pending={call.outcome === 'pending'} />
      ))}
      <More amount={call.diffs.length - SHOWN_DIFFS} />
      <Accesses title="Accesses" accesses={only(false)} link={link} />
      <Accesses title="Connections" accesses={only(true)} link={link} />
      <Section title="Output" text={call.output} />
      <Section title="The agent was told" text={call.note} />
      <Section
        title="Arguments"
        text={Object.keys(call.args).length > 0 ? JSON.stringify(call.args, null, 2) : null}
      />
      <Facts kind="facts record" facts={record} />
    </div>
  );
}

interface LineProps {
  call: Pick<CallDetails, 'outcome' | 'action' | 'target' | 'waited'>;
  /** How many of its accesses were denied. */
  refused: number;
}

/** A call on one line of a list. */
export function CallLine({ call, refused }: LineProps): VNode {
  return (
    <>
      <OutcomeLabel outcome={call.outcome} />
      <span class="action">{call.action}</span>
      <span class="target text">{oneLine(call.target, 300)}</span>
      {refused > 0 && call.outcome !== 'denied' && <span class="denied">{`${refused} denied`}</span>}
      {call.waited > 0 && <span class="dim">{`waited ${duration(call.waited)}`}</span>}
    </>
  );
}

export function NoticeLine({ text, alert }: { text: string; alert: boolean }): VNode {
  return (
    <>
      {alert && (
        <span class="sign" role="img" aria-label="Alert">
          ⚠
        </span>
      )}
      <span class="text" title={oneLine(text, 1000)}>
        {oneLine(text, 1000)}
      </span>
    </>
  );
}
