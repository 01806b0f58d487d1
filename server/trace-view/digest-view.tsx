import type { ComponentChildren, VNode } from 'preact';
import type { Few, SessionDigest } from '../protocol/trace-panel';
import { oneLine } from '../support/text';
import { LOOKS, resultWords } from './account';
import { LineCounts } from './diff-view';
import { type CallLink, Facts } from './session-parts';
import { statusWords } from '../protocol/words/status-words';

/** A summary is short, so a list shows this many until it is unfolded. */
const IN_SIGHT = 5;

function List<Item>(props: { of: Few<Item>; draw: (item: Item) => ComponentChildren }): VNode {
  const { first, total } = props.of;
  if (total === 0) return <span class="dim">nothing</span>;
  const items = first.map((item) => <li>{props.draw(item)}</li>);
  const more = (shown: number): string => `and ${(total - shown).toLocaleString('en')} more`;
  // A line that says "and 1 more" might as well name it.
  if (total <= IN_SIGHT + 1) return <ul>{items}</ul>;
  return (
    <>
      <ul>{items.slice(0, IN_SIGHT)}</ul>
      <details>
        <summary class="dim">{more(IN_SIGHT)}</summary>
        <ul>
          {items.slice(IN_SIGHT)}
          {total > first.length && <li class="dim">{more(first.length)}</li>}
        </ul>
      </details>
    </>
  );
}

const often = (times: number): string => (times > 1 ? ` ×${times.toLocaleString('en')}` : '');

function verdictOn({ result, status, mayHideFailure, times }: SessionDigest['ran']['first'][number]): string {
  // A command that was refused something has not passed, whatever its status.
  const hasEnded = status !== null && result !== 'stopped' && !(status === 0 && result === 'partly-denied');
  const ending = !hasEnded
    ? resultWords(result)
    : status === 0
      ? statusWords({ status, mayHideFailure })
      : `failed with exit ${status}`;
  const more =
    hasEnded && (result === 'partly-denied' || result === 'undone') ? `, ${resultWords(result)}` : '';
  return ` ${ending}${more}${times > 1 ? ` (the last of ${times} runs)` : ''}`;
}

/** A session in five lines: what was asked, changed, run, refused and reached. */
export function DigestView({ digest, link }: { digest: SessionDigest; link: CallLink }): VNode {
  const named = (call: string, text: string): VNode => (
    <span class="target" title={oneLine(text)}>
      {link(call, oneLine(text))}
    </span>
  );
  const drawChange = (change: SessionDigest['changed']['first'][number]): ComponentChildren => [
    named(change.call, change.path),
    change.kind !== 'modify' && <span class="dim">{change.kind === 'create' ? ' new' : ' deleted'}</span>,
    <LineCounts {...change} />,
    change.isUnjudged && <span class="dim"> unjudged</span>,
  ];
  const facts = {
    Asked: digest.asked.total > 0 ? <List of={digest.asked} draw={(text) => text} /> : null,
    Changed: <List of={digest.changed} draw={drawChange} />,
    Drafted: digest.drafted.total > 0 ? <List of={digest.drafted} draw={drawChange} /> : null,
    Ran: (
      <List
        of={digest.ran}
        draw={(run) => [
          <span class={`sign ${run.result}`} aria-hidden="true">
            {LOOKS[run.result].sign}
          </span>,
          named(run.call, run.command),
          verdictOn(run),
        ]}
      />
    ),
    Refused: <List of={digest.refused} draw={({ call, what, times }) => [named(call, what), often(times)]} />,
    Reached: <List of={digest.reached} draw={({ call, host, times }) => [named(call, host), often(times)]} />,
  };
  return (
    <section class="digest" aria-label="Summary">
      <Facts kind="facts" facts={facts} />
    </section>
  );
}
