import { utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { traceFiles } from '../../../server/trace/trace-files';
import { events, useStore } from '../../support/trace/store';

const DAY = 86_400_000;
const bulk = events.outcome('c1', 'executed', { output: 'x '.repeat(5000) });

/** Sessions of about 10 kB, by their age in days. */
async function useAged(ages, more = {}) {
  const made = useStore(more);
  const expired = [];
  made.store.onExpire((_, session) => expired.push(session));
  for (const [session, days] of Object.entries(ages)) {
    const workspace = session === 'elsewhere' ? '/work/other' : made.workspace;
    await made.store.append(workspace, session, bulk);
    const time = new Date(Date.now() - days * DAY);
    utimesSync(traceFiles(made.state, workspace, session).events, time, time);
  }
  return { ...made, expired, left: () => made.store.sessions(made.workspace).map(({ session }) => session) };
}

test('old traces of every workspace go, without being asked', async () => {
  const { expired, left } = await useAged({ elsewhere: 200, old: 91, kept: 89 });
  await expect.poll(() => expired).toEqual(['elsewhere', 'old']);
  expect(left()).toEqual(['kept']);
});

test('past the size cap the oldest go, but never a live session', async () => {
  const { store, workspace, settings, left } = await useAged(
    { a: 3, b: 2, c: 1, live: 0, done: 0 },
    { size: 35_000 },
  );
  await store.sweep(workspace);
  expect(left().sort()).toEqual(['c', 'done', 'live']);

  await store.append(workspace, 'done', { type: 'teardown', reason: 'ended', problems: [] });
  settings.size = 5000;
  await store.sweep(workspace);
  expect(left()).toEqual(['live']);
});

test('a session that alone fills the cap starts no more calls, but can finish', async () => {
  const { add } = useStore({ size: 5000 });
  await add(events.call('c1', 'run', 'make'), bulk);
  await expect(add(events.call('c2', 'run', 'make'))).rejects.toThrow('fills `trace.size`');
  await expect(add({ type: 'teardown', reason: 'ended', problems: [] })).resolves.toBeUndefined();
});
