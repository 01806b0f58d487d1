import { cloneElement, type VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { RowFilter, TraceEntry } from '../../../server/protocol/trace-panel';
import { SessionHeader } from '../../../server/trace-view/session-parts';
import { Timeline } from '../../../server/trace-view/timeline';
import { alertHeading } from '../../../server/trace-view/wording';
import { describeError } from '../../../server/support/errors';
import type { Destination } from '../page-messages';
import { Filters, Problem } from './controls';
import { askDaemon, type Loaded, useChanges, useLoaded, useSeconds } from './host';
import { RowList } from './row-list';
import { Side, type Tab } from './side';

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

interface Props {
  session: string;
  destination: Destination;
  picker: VNode;
}

/** One selection ties the timeline, the list and the details together. */
export function SessionView({ session, destination, picker }: Props): VNode {
  const [filter, setFilter] = useState<RowFilter>({});
  /** The choice is one row, or always the newest row. It is undefined until the overview has loaded. */
  const [choice, setChoice] = useState<number | 'newest' | null>();
  const [tab, setTab] = useState<Tab>('Details');
  const [waiting, setWaiting] = useState(false);
  const [problem, setProblem] = useState<string>();

  const changes = useChanges(({ sessions }) => sessions?.includes(session) ?? true);
  const seconds = useSeconds(waiting);
  const { data: overview, error } = useLoaded(
    () => askDaemon('trace/overview', { session }),
    [changes, seconds],
  );
  const filtered = Object.values(filter).some(Boolean);
  const found = useLoaded(
    () => (filtered ? askDaemon('trace/find', { session, filter }) : null),
    [filter, changes],
  );
  const numbers = (filtered && found.data) || null;

  const newest = numbers ? numbers.at(-1) : overview?.rows ? overview.rows - 1 : null;
  const selected = (choice === 'newest' ? newest : choice) ?? null;
  const entry = useEntry(session, selected);

  const select = (row: number): void => {
    setChoice(row);
    setTab('Details');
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
    if (destination.alerts) setTab('Alerts');
  }, [destination]);
  useLayoutEffect(() => {
    if (!overview) return;
    // While a call waits for a person, its bar on the timeline grows, so the overview is loaded each second.
    setWaiting(overview.timeline.to > Date.parse(overview.session.updated));
    if (choice !== undefined || destination.call) return;
    setChoice(overview.live ? 'newest' : (overview.firstProblem ?? (overview.rows > 0 ? 0 : null)));
  }, [overview]);

  const following = choice === 'newest';
  const total = numbers?.length ?? overview?.rows ?? 0;
  return (
    <>
      <div class="top">
        <div class="bar">
          {picker}
          {overview?.live && <span class="live">Live</span>}
          {overview?.alerts.map((group) => (
            <button class="chip" onClick={() => setTab('Alerts')}>
              {alertHeading(group)}
            </button>
          ))}
        </div>
        {overview && (
          <>
            <SessionHeader session={overview.session} level={overview.level} policy={overview.policy} />
            <Timeline
              timeline={overview.timeline}
              selected={entry.data?.kind === 'call' ? entry.data : undefined}
              link={(row, mark) => cloneElement(mark, { onClick: () => reveal(row) })}
            />
            <div class="bar" role="search">
              <Filters filter={filter} change={setFilter} />
              {!overview.session.ended && (
                <button aria-pressed={following} onClick={() => setChoice(following ? selected : 'newest')}>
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
              onScrollBack={() => following && setChoice(selected)}
            />
          )}
          <Side
            overview={overview}
            changes={changes}
            entry={entry}
            tab={tab}
            setTab={setTab}
            showCall={showCall}
            setFilter={setFilter}
          />
        </main>
      )}
    </>
  );
}
