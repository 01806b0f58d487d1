import type { VNode } from 'preact';
import type { CallDetails } from '../../../server/protocol/trace';
import type { RowFilter, TraceEntry, TraceOverview } from '../../../server/protocol/trace-panel';
import { shownResult } from '../../../server/trace-view/account';
import { Block, CallView } from '../../../server/trace-view/call-view';
import { DigestView } from '../../../server/trace-view/digest-view';
import {
  AlertList,
  type CallLink,
  Identity,
  ResultLabel,
  TouchedTable,
} from '../../../server/trace-view/session-parts';
import { oneLine } from '../../../server/support/text';
import { canBeUndone } from '../file-changes';
import { type Tab, TABS } from '../page-messages';
import { Link, Problem } from './controls';
import { askDaemon, type Loaded, postToPanel, useLoaded, useSlowly } from './host';

/** While a session goes on, what is totalled over all its calls is loaded again this often. */
const TOTALS_MS = 1000;

interface Props {
  overview: TraceOverview;
  changes: number;
  entry: Loaded<TraceEntry | null>;
  tab: Tab;
  setTab: (tab: Tab) => void;
  showCall: (call: string) => void;
  setFilter: (filter: RowFilter) => void;
}

/** Gives links to calls. Each is named by what its call did, once that has loaded. */
function useCallLink({ overview, showCall }: Props, calls: string[]): CallLink {
  const { session } = overview.session;
  const { data } = useLoaded(
    async () => new Map(calls.length > 0 ? await askDaemon('trace/labels', { session, calls }) : []),
    [calls.join()],
  );
  return (call, text = data?.get(call)) => <>{text && <Link text={text} open={() => showCall(call)} />}</>;
}

type CallProps = Props & { call: CallDetails; label: string; prompt: string | null };

/** Leads from a subagent's call one step up its chain. An agent may leave open which of several calls that is. */
function Origin(props: CallProps): VNode | null {
  const { kind, calls = [] } = props.call.delegation ?? {};
  const link = useCallLink(props, calls.length > 1 ? calls : []);
  if (kind === undefined) return null;
  return (
    <p class="origin">
      {`By the subagent ${oneLine(kind)}. ${calls.length > 1 ? 'One of these started it: ' : ''}`}
      {calls.map((call) => [link(call, calls.length > 1 ? undefined : 'Show the call that started it'), ' '])}
    </p>
  );
}

function CallDetailsView(props: CallProps): VNode {
  const { call, label, prompt } = props;
  const { session } = call;
  return (
    <>
      <div class="heading">
        <h2>
          <ResultLabel result={shownResult(call)} />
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
      <Origin {...props} />
      <CallView
        call={call}
        prompt={prompt}
        link={({ rule, source, policy = call.policy }) => (
          <Link
            text={source}
            open={() => postToPanel({ type: 'rule', rule, source, decided: { session, policy } })}
          />
        )}
      />
    </>
  );
}

function Details(props: Props): VNode {
  const { data, error } = props.entry;
  const link = useCallLink(props, data?.kind === 'other' ? data.calls : []);
  if (error) return <Problem error={error} />;
  if (!data) return <p class="dim">Select a call to see what it did.</p>;
  if (data.kind === 'call')
    return <CallDetailsView {...props} call={data.call} label={data.label} prompt={data.prompt} />;
  return (
    <>
      <div class="heading">
        <h2>{oneLine(data.title)}</h2>
      </div>
      <Block text={data.text} />
      <p class="links">{data.calls.map((call) => link(call))}</p>
    </>
  );
}

/** A session opens on this: what it came to and, below that, the call that is selected for a start. */
function Summary(props: Props): VNode {
  const { overview, changes, entry } = props;
  const { session } = overview.session;
  const { data, error } = useLoaded(
    () => askDaemon('trace/digest', { session }),
    [useSlowly(changes, TOTALS_MS)],
  );
  const link = useCallLink(props, []);
  return (
    <>
      <Problem error={error} />
      {data && <DigestView digest={data} link={link} />}
      <Identity session={overview.session} level={overview.level} policy={overview.policy} />
      {entry.data && (entry.data.kind === 'call' || entry.data.calls.length > 0) && (
        <div class="selected-call">
          <Details {...props} />
        </div>
      )}
    </>
  );
}

function Alerts(props: Props): VNode {
  const { alerts } = props.overview;
  const link = useCallLink(
    props,
    alerts.flatMap(({ calls }) => calls),
  );
  if (alerts.length === 0) return <p class="dim">Alerts: none.</p>;
  return <AlertList alerts={alerts} link={link} />;
}

function TouchedView({ overview, changes, tab, setFilter }: Props): VNode {
  const { session } = overview.session;
  const { data, error } = useLoaded(
    () => askDaemon('trace/touched', { session }),
    [useSlowly(changes, TOTALS_MS)],
  );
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

const VIEWS = { Summary, Details, Alerts, Files: TouchedView, Hosts: TouchedView };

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
        key={tab === 'Details' ? entry.data?.row : tab === 'Hosts' ? 'Files' : tab}
        role="tabpanel"
        aria-labelledby={tab}
        tabIndex={0}
      >
        <View {...props} />
      </div>
    </section>
  );
}
