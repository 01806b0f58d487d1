import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import { extendChain } from '../../server/trace/chain';
import { findCalls, findTraces } from '../../server/trace/find';
import { readEvents, traceFiles } from '../../server/trace/trace-files';
import { useTracePage } from '../support/trace/page';
import { events, useStore } from '../support/trace/store';
import { expectRatio, median, timeInTurns } from './measure';

const read = (index) => events.allowed(`call-${index}`, 'read', `src/components/part-${index % 5000}.ts`);

/** A past session with one denial in its middle. It skips redaction, which would only make the set-up slow. */
function fill({ state, workspace }, session, amount, identity = {}) {
  const write = (second, list) => {
    const time = new Date(Date.parse('2026-03-01') + second * 1000).toISOString();
    extendChain(traceFiles(state, workspace, session), { workspace, session, time, events: list });
  };
  write(0, [events.session(session, workspace, identity)]);
  for (let call = 0; call < amount / 2; call += 10) {
    if (call === amount / 4) write(call, events.denied('refused', 'read', '.env'));
    write(call, Array.from({ length: 10 }, (_, index) => read(call + index)).flat());
  }
}

test('recording an allowed read', async () => {
  const { add } = useStore();
  let index = 0;
  const [ours] = await timeInTurns([() => add(read(index++))], { rounds: 2000, warmUp: 100 });
  expectRatio('Recording an allowed read, against 1 ms', { ours, theirs: 1, atMost: 1 });
});

describe('the Trace panel', () => {
  const open = useTracePage();

  test('opens and scrolls a long session like a short one', async () => {
    const made = useStore();
    fill(made, 'long', 100_000);
    fill(made, 'short', 1000);
    // The daemon keeps the index up to date as it records.
    made.store.sessions(made.workspace);
    const times = { long: [], short: [] };
    let page;
    for (let round = 0; round < 9; round++) {
      for (const session of ['short', 'long']) {
        await page?.close();
        ({ page } = await open(made, { session }));
        const shown = () =>
          ['.row[aria-selected=true] .denied', '.call .facts'].every((part) =>
            document.querySelector(part),
          ) && performance.now();
        times[session].push(await (await page.waitForFunction(shown)).jsonValue());
      }
    }
    expectRatio('Opening 100,000 events, against 1,000', {
      ours: median(times.long),
      theirs: median(times.short),
      atMost: 2,
    });

    const frames = await page.evaluate(async () => {
      const list = document.querySelector('.list');
      const lengths = [];
      for (let last = await new Promise(requestAnimationFrame); lengths.length < 300;) {
        list.scrollTop += 72;
        const now = await new Promise(requestAnimationFrame);
        lengths.push(now - last);
        last = now;
      }
      return lengths.sort((a, b) => a - b);
    });
    expectRatio('Scrolling 100,000 events, 95th percentile frame against 60 Hz', {
      ours: frames[285],
      theirs: 1000 / 60,
      atMost: 2.1,
    });
  });
});

test('finding a task among a million events', async () => {
  const made = useStore();
  for (let index = 0; index < 500; index++) fill(made, `s${index}`, 2000, { task: `task-${index}` });
  const query = { task: 'task-250' };
  const find = () => [...findCalls(findTraces(made.state, made.workspace, query), query)].length;
  const readAll = () =>
    findTraces(made.state, made.workspace, {}).reduce(
      (sum, trace) => sum + [...readEvents(trace.events)].length,
      0,
    );
  const [ours, theirs] = await timeInTurns(
    [() => expect(find()).toBe(1001), () => expect(readAll()).toBe(1_001_500)],
    { rounds: 3, warmUp: 0 },
  );
  expectRatio('Finding a task, against reading a million events', { ours, theirs, atMost: 0.1 });
});

test("the store's memory as the history grows", async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const { store, workspace, start } = useStore();
  const heapAfter = async (first, end) => {
    for (let session = first; session < end; session++) {
      await start(`s${session}`);
      for (let call = 0; call < 100; call++) await store.append(workspace, `s${session}`, ...read(call));
      store.calls(workspace, `s${session}`, 20);
    }
    collect();
    return process.memoryUsage().heapUsed / 2 ** 20;
  };
  const theirs = await heapAfter(0, 100);
  const ours = await heapAfter(100, 1000);
  expectRatio('Heap after 200,000 events, against 20,000', { ours, theirs, unit: 'MiB', atMost: 1.1 });
});
