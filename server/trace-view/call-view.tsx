import type { VNode } from 'preact';
import { oneLine, visible } from '../support/text';
import { describeScopes } from '../protocol/scope';
import type { CallDetails } from '../protocol/trace';
import { Accesses, Connections, More, Rule, type RuleLink } from './access-view';
import { shownResult } from './account';
import { Diff } from './diff-view';
import { Facts, ResultLabel, Sentence } from './session-parts';
import { dateAndTime, duration, shortHash } from './formats';
import { describeDelegation } from './wording';

const SHOWN_DIFFS = 50;

/** Shows text from an agent with its line ends, and spells out any character that could disguise it. */
export const Block = ({ text }: { text: string }): VNode => (
  <pre>{visible(text.replaceAll('\r\n', '\n'))}</pre>
);

function describeAnswer({
  answer,
  approver,
  reason,
  sentBack,
  waited,
}: CallDetails['answers'][number]): string {
  return `${sentBack ? 'sent back' : answer}${approver ? ` by ${approver}` : ''} after ${duration(waited)}${reason ? `: ${reason}` : ''}`;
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

interface CallProps {
  call: CallDetails;
  /** The text of the prompt that it served. */
  prompt?: string | null;
  link?: RuleLink;
}

const LEFT_OUT = {
  none: 'Only the decision, because a rule says audit: none.',
  input: 'No output and no diffs, because a rule says audit: input.',
};

/** Shows all that is known about a call, the most useful first. */
export function CallView({ call, prompt, link }: CallProps): VNode {
  // A call that went ahead was let in by its own decision. Those on its accesses are shown with each of them.
  const decision = call.result === 'denied' ? call : call.admission;
  // A call that the policy allowed, and that was denied for another cause, would seem to contradict itself.
  const isTelling = call.result !== 'unjudged' && !(call.result === 'denied' && decision.effect === 'allow');
  const isExplained = call.explanation.includes(decision.reason.replace(/\.$/, ''));
  const isWhole = call.result !== 'partly-denied' && call.result !== 'stopped';
  const facts = {
    [isWhole ? 'Decision' : 'Started as']: isTelling ? <Rule by={decision} link={link} /> : null,
    Reason: isTelling && isWhole && !isExplained ? <Sentence text={decision.reason} /> : null,
    Review: call.answers.map(describeAnswer).join('; '),
    Withheld: call.withheld.join('; '),
    Recorded: call.audit && LEFT_OUT[call.audit],
    Prompt: prompt && oneLine(prompt.replace(/\s+/g, ' '), 200),
  };
  const took = call.finished && duration(Date.parse(call.finished) - Date.parse(call.time));
  const { delegation } = call;
  const record = {
    Call: call.id,
    Context: `${call.risk} risk · level ${call.level} · policy ${shortHash(call.policy)}`,
    Subagent: delegation && describeDelegation(delegation),
    'Its scope': delegation && describeScopes(delegation.scopes),
    'It expires': delegation && dateAndTime(delegation.expires),
    Sandbox: call.host ? 'None: it runs on the host.' : call.sandbox,
  };
  const only = (net: boolean): CallDetails['accesses'] =>
    call.accesses.filter(({ action }) => (action === 'net') === net);
  return (
    <div class="call">
      <p class={`explanation tone-${shownResult(call)}`}>
        <Sentence text={call.explanation} />
      </p>
      <Facts kind="facts" facts={facts} />
      {call.diffs.slice(0, SHOWN_DIFFS).map((diff) => (
        <Diff diff={diff} pending={call.result === 'pending'} isDrafted={call.draft !== undefined} />
      ))}
      <More amount={call.diffs.length - SHOWN_DIFFS} />
      <Accesses accesses={only(false)} link={link} />
      <Connections accesses={only(true)} link={link} />
      <Section title="Output" text={call.output} />
      <Section title="The agent was told" text={call.result === 'unjudged' ? null : call.note} />
      <Section
        title="Arguments"
        text={Object.keys(call.args).length > 0 ? JSON.stringify(call.args, null, 2) : null}
      />
      <details class="record">
        <summary>
          {oneLine(`${call.tool} · ${call.agent} · ${dateAndTime(call.time)}${took ? `, for ${took}` : ''}`)}
        </summary>
        <Facts kind="facts" facts={record} />
      </details>
    </div>
  );
}

interface LineProps {
  call: Pick<CallDetails, 'result' | 'sentBack' | 'target' | 'waited'> & { action: string };
  remarks: string[];
}

/** A call on one line of a list. */
export function CallLine({ call, remarks }: LineProps): VNode {
  const all = [...remarks, ...(call.waited > 0 ? [`waited ${duration(call.waited)}`] : [])];
  return (
    <>
      <ResultLabel result={shownResult(call)} />
      <span class="action">{call.action}</span>
      <span class="target text" title={oneLine(call.target, 300)}>
        {oneLine(call.target, 300)}
      </span>
      {all.length > 0 && <span class="dim remarks">{all.join(' · ')}</span>}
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
