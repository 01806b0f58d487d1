import type { VNode } from 'preact';
import type { CallDetails } from '../../../server/protocol/trace';
import type { RowFilter, TraceEntry, TraceOverview } from '../../../server/protocol/trace-panel';
import { Block, CallView } from '../../../server/trace-view/call-view';
import { AlertList, OutcomeLabel, TouchedTable } from '../../../server/trace-view/session-parts';
import { oneLine } from '../../../server/support/text';
import { canBeUndone } from '../file-changes';
import { Link, Problem } from './controls';
import { askDaemon, type Loaded, postToPanel, useLoaded } from './host';

const TABS = ['Details', 'Alerts', 'Files', 'Hosts'] as const;
export type Tab = (typeof TABS)[number];

interface Props {
  overview: TraceOverview;
  changes: number;
  entry: Loaded<TraceEntry | null>;
  tab: Tab;
  setTab: (tab: Tab) => void;
  showCall: (call: string) => void;
  setFilter: (filter: RowFilter) => void;
}

type CallProps = Pick<Props, 'showCall'> & { call: CallDetails };

/** Leads from a subagent's call one step up its chain. An agent may leave open which of several calls that is. */
function Origin({ call: { delegation }, showCall }: CallProps): VNode | null {
  if (!delegation) return null;
  const { kind, calls } = delegation;
  return (
    <p class="origin">
      {`By the subagent ${oneLine(kind)}. ${calls.length > 1 ? 'One of these started it: ' : ''}`}
      {calls.map((call) => (
        <>
          <Link
            text={calls.length > 1 ? call : 'Show the call that started it'}
            open={() => showCall(call)}
          />{' '}
        </>
      ))}
    </p>
  );
}

function CallDetailsView({ call, showCall }: CallProps): VNode {
  const label = oneLine(`${call.action} ${call.target}`, 500);
  return (
    <>
      <div class="heading">
        <h2>
          <OutcomeLabel outcome={call.outcome} />
          <span class="target">{label}</span>
        </h2>
        {canBeUndone(call) && (
          <button onClick={() => postToPanel({ type: 'undo', session: call.session, call: call.id })}>
            Undo
          </button>
        )}
        {call.undone && (
          <button onClick={() => postToPanel({ type: 'redo', session: call.session, call: call.id })}>
            Redo
          </button>
        )}
      </div>
      <Origin call={call} showCall={showCall} />
      <CallView
        call={call}
        link={(source) => <Link text={source} open={() => postToPanel({ type: 'rule', source })} />}
      />
    </>
  );
}

function Details({ entry: { data, error }, showCall }: Props): VNode {
  if (error) return <Problem error={error} />;
  if (!data) return <p class="dim">Select a call to see what it did.</p>;
  if (data.kind === 'call') return <CallDetailsView call={data.call} showCall={showCall} />;
  return (
    <>
      <div class="heading">
        <h2>{oneLine(data.title)}</h2>
      </div>
      <Block text={data.text} />
      <p class="links">
        {data.calls.map((call) => (
          <Link text={call} open={() => showCall(call)} />
        ))}
      </p>
    </>
  );
}

function Alerts({ overview: { alerts }, showCall }: Props): VNode {
  if (alerts.length === 0) return <p class="dim">Alerts: none.</p>;
  return (
    <AlertList alerts={alerts} link={(call, text) => <Link text={text} open={() => showCall(call)} />} />
  );
}

function TouchedView({ overview, changes, tab, setFilter }: Props): VNode {
  const { session } = overview.session;
  const { data, error } = useLoaded(() => askDaemon('trace/touched', { session }), [changes]);
  if (error) return <Problem error={error} />;
  if (!data) return <p class="dim">Counting…</p>;
  const [touched, field] = tab === 'Files' ? [data.files, 'path'] : [data.hosts, 'host'];
  return (
    <TouchedTable
      title={tab}
      touched={touched}
      link={(name) => <Link text={name} open={() => setFilter({ [field]: name })} />}
    />
  );
}

const VIEWS = { Details, Alerts, Files: TouchedView, Hosts: TouchedView };

export function Side(props: Props): VNode {
  const { tab, setTab, entry } = props;
  const View = VIEWS[tab];
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && TABS.at((TABS.indexOf(tab) + step) % TABS.length);
    if (!next) return;
    setTab(next);
    document.getElementById(next)?.focus();
  };
  return (
    <section class="side">
      <div role="tablist" aria-label="About the session" onKeyDown={onKeyDown}>
        {TABS.map((name) => (
          <button
            id={name}
            role="tab"
            aria-selected={name === tab}
            tabIndex={name === tab ? 0 : -1}
            onClick={() => setTab(name)}
          >
            {name}
          </button>
        ))}
      </div>
      {/* A new key starts another row's details at their top. */}
      <div
        key={tab === 'Details' ? entry.data?.row : 'lists'}
        role="tabpanel"
        aria-labelledby={tab}
        tabIndex={0}
      >
        <View {...props} />
      </div>
    </section>
  );
}
