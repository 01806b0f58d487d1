// A client takes a silent daemon for hung, so the daemon sends heartbeats. A timer cannot fire during a long
// synchronous loop, so such a loop calls `keepBeating`, which reaches every heartbeat through one of Node's channels.

import { channel, subscribe, unsubscribe } from 'node:diagnostics_channel';

const BUSY_CHANNEL = 'airlock:busy';

/** Calls `beat` at this interval until the returned function is called. */
export function startHeartbeat(beat: () => void, everyMilliseconds: number): () => void {
  const timer = setInterval(beat, everyMilliseconds);
  let due = Date.now() + everyMilliseconds;
  const beatIfDue = (): void => {
    if (Date.now() < due) return;
    due = Date.now() + everyMilliseconds;
    beat();
  };
  subscribe(BUSY_CHANNEL, beatIfDue);
  return () => {
    clearInterval(timer);
    unsubscribe(BUSY_CHANNEL, beatIfDue);
  };
}

/** Sends the heartbeats that are due. Call it in long loops that cannot yield to the event loop. */
export function keepBeating(): void {
  channel(BUSY_CHANNEL).publish(undefined);
}
