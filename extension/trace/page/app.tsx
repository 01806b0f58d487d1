import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { describeSession } from '../../../server/trace-view/wording';
import { oneLine } from '../../../server/support/text';
import type { Destination, Place } from '../page-messages';
import { Problem } from './controls';
import { askDaemon, postToPanel, savedPlace, saveState, useChanges, useLoaded, useMessages } from './host';
import { SessionView } from './session-view';

const MOST_SESSIONS = 100;

export function App(): VNode | null {
  const [destination, setDestination] = useState<Destination & { restored?: Place }>();
  useMessages((message) => {
    if (message.type !== 'show') return;
    saveState({ workspace: message.workspace });
    const restored = savedPlace();
    setDestination(message.destination ?? { session: restored?.session, restored });
  });
  useLayoutEffect(() => postToPanel({ type: 'ready' }), []);

  const changes = useChanges(() => true);
  const { data: sessions, error } = useLoaded(
    // A session that only holds the record of a person's act has nothing to show here.
    async () =>
      (await askDaemon('trace/sessions', { limit: MOST_SESSIONS })).filter(({ act }) => act === null),
    [changes],
  );
  // Once a session is shown it stays, although another may become the last active one.
  const latest = sessions?.[0]?.session;
  useLayoutEffect(() => {
    if (destination && !destination.session && latest) setDestination({ ...destination, session: latest });
  }, [destination, latest]);

  const session = destination?.session;
  if (!session) {
    if (sessions?.length !== 0) return <Problem error={error} />;
    return <p class="message">No agent has worked here yet. Calls appear as they happen.</p>;
  }
  const listed = sessions?.toSorted((a, b) => b.started.localeCompare(a.started)) ?? [];
  const picker = (
    <select
      class="picker"
      aria-label="Session"
      value={session}
      onInput={(event) => setDestination({ session: event.currentTarget.value })}
    >
      {listed.map((each) => (
        <option key={each.session} value={each.session}>
          {describeSession(each)}
        </option>
      ))}
      {!listed.some((each) => each.session === session) && (
        <option value={session}>{oneLine(session)}</option>
      )}
    </select>
  );
  return <SessionView key={session} session={session} destination={destination} picker={picker} />;
}
