import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { AlertGroup } from '../../../server/protocol/trace';
import type { RowFilter, TraceEntry } from '../../../server/protocol/trace-panel';
import { CountList } from '../../../server/trace-view/session-parts';
import { alertHeading } from '../../../server/trace-view/wording';
import { describeError } from '../../../server/support/errors';
import { count } from '../../../server/support/text';
import type { Destination, Place } from '../page-messages';
import { Filters, Problem } from './controls';
import { askDaemon, type Loaded, postToPanel, saveState, useChanges, useLoaded, useSeconds } from './host';
import { RowList } from './row-list';
import { Side } from './side';
import { ZoomableTimeline } from './zoomable-timeline';

/** Loads the selected row's details, and loads them again only when its call has new events. */
function useEntry(session: string, row: number | null): Loaded<TraceEntry | null> {
  const changes = useChanges(
    ({ calls }) =>
      loaded.data?.kind !== 'call' || loaded.data.row !== row || calls.includes(loaded.data.call.id),
  );
  const loaded: Loaded<TraceEntry | null> = useLoaded(
    () => (row === null ? null : askDaemon('trace/entry', { session, row })),
    [row, changes],
  );
  return loaded;
}

function AlertChip({ alerts, open }: { alerts: AlertGroup[]; open: () => void }): VNode | null {
  if (alerts.length === 0) return null;
  return (
    <button class="chip" title={alerts.map(alertHeading).join('\n')} onClick={open}>
      {`⚠ ${count(
        alerts.reduce((sum, group) => sum + group.count, 0),
        'alert',
      )}`}
    </button>
  );
}

interface Props {
  session: string;
  destination: Destination & { restored?: Place };
  picker: VNode;
}

/** One selection ties the timeline, the list and the details together. */
export function SessionView({ session, destination, picker }: Props): VNode {
  const [place, setPlace] = useState<Place>(destination.restored ?? { session, filter: {}, tab: 'Summary' });
  const { filter, choice, tab, zoom } = place;
  const go = (changes: Partial<Place>): void => setPlace((before) => ({ ...before, ...changes }));
  const setFilter = (next: RowFilter): void => go({ filter: next });
  useLayoutEffect(() => saveState({ place }), [place]);
  const [waiting, setWaiting] = useState(false);
  const [problem, setProblem] = useState<string>();

  const changes = useChanges(({ sessions }) => sessions?.includes(session) ?? true);
  const seconds = useSeconds(waiting);
  const { data: overview, error } = useLoaded(
    () => askDaemon('trace/overview', { session, period: zoom }),
    [changes, seconds, zoom],
  );
  const filtered = Object.values(filter).some(Boolean);
  const found = useLoaded(
    () => (filtered ? askDaemon('trace/find', { session, filter }) : null),
    [filter, changes],
  );
  const numbers = (filtered && found.data?.rows) || null;

  const newest = numbers ? numbers.at(-1) : overview?.rows ? overview.rows - 1 : null;
  // A row that the filter hides gives way to its first match.
  const isHidden = typeof choice === 'number' && numbers !== null && !numbers.includes(choice);
  const selected = (choice === 'newest' ? newest : isHidden ? found.data?.first : choice) ?? null;
  const entry = useEntry(session, selected);

  const select = (row: number): void => {
    go({ choice: row, tab: 'Details' });
    setProblem(undefined);
  };
  const reveal = (row: number): void => {
    if (!numbers?.includes(row)) setFilter({});
    select(row);
  };
  const showCall = (call: string): void => {
    askDaemon('trace/locate', { session, call }).then(reveal, (failure) =>
      setProblem(describeError(failure)),
    );
  };

  useLayoutEffect(() => {
    if (destination.call) showCall(destination.call);
    if (destination.alerts) go({ tab: 'Alerts' });
  }, [destination]);
  useLayoutEffect(() => {
    if (!overview) return;
    // While a call waits for a person, its bar on the timeline grows, so the overview is loaded each second.
    setWaiting(overview.timeline.to > Date.parse(overview.session.updated));
    if (choice !== undefined || destination.call) return;
    go({ choice: overview.live ? 'newest' : (overview.firstProblem ?? (overview.rows > 0 ? 0 : null)) });
  }, [overview]);

  const following = choice === 'newest';
  const total = numbers?.length ?? overview?.rows ?? 0;
  return (
    <>
      <div class="top">
        <div class="bar">
          {picker}
          {overview?.live && <span class="live">Live</span>}
          <AlertChip alerts={overview?.alerts ?? []} open={() => go({ tab: 'Alerts' })} />
          <button onClick={() => postToPanel({ type: 'export', session })}>Export…</button>
        </div>
        {overview && (
          <>
            <CountList
              counts={overview.session.counts}
              chosen={filter.result}
              wrap={(content, result) => (
                <button
                  aria-pressed={result && result === filter.result}
                  // A count is of the whole session, so it takes the place of any other filter.
                  onClick={() => setFilter(result === filter.result ? {} : { result })}
                >
                  {content}
                </button>
              )}
            />
            <ZoomableTimeline
              timeline={overview.timeline}
              zoom={zoom}
              range={filter.period}
              selected={entry.data?.kind === 'call' ? entry.data : undefined}
              setZoom={(next) => go({ zoom: next })}
              setRange={(period) => setFilter({ ...filter, period })}
              reveal={reveal}
            />
            <div class="bar" role="search">
              <Filters filter={filter} change={setFilter} />
              {!overview.session.ended && (
                <button
                  aria-pressed={following}
                  onClick={() => go({ choice: following ? selected : 'newest' })}
                >
                  Follow
                </button>
              )}
            </div>
          </>
        )}
        <Problem error={error ?? found.error ?? problem} />
      </div>
      {overview && (
        <main>
          {total === 0 ? (
            <p class="message" role="status">
              {filtered ? 'Nothing matches.' : 'No calls yet.'}
            </p>
          ) : (
            <RowList
              session={session}
              changes={changes}
              total={total}
              lanes={overview.timeline.lanes}
              numbers={numbers}
              selected={selected}
              select={select}
              onScrollBack={() => following && go({ choice: selected })}
            />
          )}
          <Side
            overview={overview}
            changes={changes}
            entry={entry}
            tab={tab}
            setTab={(next) => go({ tab: next })}
            showCall={showCall}
            setFilter={setFilter}
          />
        </main>
      )}
    </>
  );
}
