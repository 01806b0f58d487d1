import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findTraces, readCalls } from '../../../server/trace/find';
import { withoutDetails } from '../../../server/trace/fold';
import { readEvents } from '../../../server/trace/trace-files';
import { events, POLICY, useStore } from '../../support/trace/store';

const { access, accesses, allowed, answer, call, connection, denied, outcome, review } = events;

test("a call's events fold into one record", async () => {
  const { store, workspace, start, add } = useStore();
  await start('s1', { task: 'checkout' });
  await add(call('c1', 'run', 'make'), allowed('c2', 'read', 'a.ts'));
  const asked = { effect: 'ask', outcome: 'pending', rule: 'careful', source: 'policy.yaml:4' };
  await add(accesses('c1', [access('write', 'a', asked), access('write', 'b', asked)]), review('c1'));
  await add(accesses('c1', [connection('example.com'), connection('example.com')]));
  const diff = { path: 'a', proposed: '+1', landed: '+2' };
  await add(answer('c1', 'modified'), accesses('c1', [access('write', 'b', { outcome: 'denied' })], [diff]));
  await add(outcome('c1', 'modified', { status: 0, output: 'done' }));

  const details = store.call(workspace, 's1', 'c1');
  expect(details).toMatchObject({ task: 'checkout', effect: 'ask', rule: 'careful', approver: 'dev' });
  expect(details).toMatchObject({ outcome: 'modified', status: 0, output: 'done', diffs: [diff] });
  expect(details.accesses.map((each) => `${each.target} ${each.outcome}`)).toEqual([
    'a modified',
    'b denied',
    'example.com:443 executed',
    'example.com:443 executed',
  ]);
  expect(store.calls(workspace, 's1', 1).map(({ id }) => id)).toEqual(['c2']);
  expect(store.sessions(workspace)).toMatchObject([
    { session: 's1', ended: false, counts: { attempted: 2, denied: 0, 'partly-denied': 1, executed: 1 } },
  ]);
  expect(() => store.call(workspace, 's1', 'c9')).toThrow('session s1 has no call c9');
});

test('text is redacted before it is written, and ids are not', async () => {
  const { store, workspace, files, add } = useStore({
    redact: ['[0-9a-f]{4,}', 'allow'],
    secrets: ['hunter2'],
  });
  await add(call('call-12345', 'run', 'echo hunter2', { args: { call: 'hunter2', token: 'plain' } }));
  await add(
    accesses('call-12345', [access('write', 'hunter2')], [{ path: 'hunter2', proposed: '+hunter2' }]),
  );
  expect(readFileSync(files.events, 'utf8')).not.toMatch(/hunter2|plain/);
  expect(store.calls(workspace, 's1')).toMatchObject([
    { id: 'call-12345', policy: POLICY, effect: 'allow', target: 'echo [redacted]' },
  ]);
});

test('events are written in the order of the appends, as they were then', async () => {
  const { files, add } = useStore();
  const slow = outcome('c1', 'executed', { output: 'x '.repeat(20_000), note: 'y '.repeat(20_000) });
  const appends = [add(slow, slow, slow), add(outcome('c2'))];
  slow.call = 'changed';
  await Promise.all(appends);
  expect([...readEvents(files.events)].map((event) => event.call)).toEqual(['c1', 'c1', 'c1', 'c2']);
});

test('huge arguments and output are cut, and every access is kept', async () => {
  const { store, workspace, add } = useStore();
  const nested = Array.from({ length: 5000 }).reduce((inner) => ({ inner }), {});
  const args = {
    nested,
    content: 'x '.repeat(5e6),
    file: 'a.ts',
    list: Array.from({ length: 1e5 }, () => 1),
  };
  const many = Array.from({ length: 20_000 }, (_, index) => access('write', `out/${index}.js`));
  await add(call('c1', 'run', 'make', { args }), accesses('c1', many));
  await add(outcome('c1', 'failed', { output: `first${' '.repeat(1e6)}last` }));

  const details = store.call(workspace, 's1', 'c1');
  expect(details.accesses).toHaveLength(20_000);
  expect(details.args.file).toBe('a.ts');
  expect(JSON.stringify(details.args).length).toBeLessThan(30_000);
  expect(details.output).toMatch(/^first +\[… 967,241 characters left out …\] +last$/);
});

test('traces are private, and separate per workspace, whatever a session is called', async () => {
  const { store, state, workspace } = useStore();
  await store.append(workspace, '../../Out', ...allowed('c1', 'read', 'a'));
  expect(store.sessions(workspace).map(({ session }) => session)).toEqual(['../../Out']);
  expect(store.sessions('/work/other')).toEqual([]);
  expect(() => store.calls('/work/other', '../../Out')).toThrow('no trace of session');
  expect(readdirSync(state)).toEqual(['traces']);
  for (const name of readdirSync(state, { recursive: true })) {
    expect(statSync(join(state, name)).mode & 0o077, name).toBe(0);
  }
});

test('listeners hear which calls changed', async () => {
  const { store, workspace, start, add } = useStore();
  const heard = [];
  store.onAppend((change) => heard.push(change));
  await start();
  await add(allowed('c1', 'read', 'a'));
  expect(heard).toEqual([[], ['c1']].map((calls) => ({ workspace, session: 's1', calls })));
});

test('the index agrees with a plain reading, however calls interleave and whenever it is lost', async () => {
  const id = fc.nat(5).map((number) => `c${number}`);
  const step = fc.oneof(
    id.map((each) => [review(each), answer(each, 'approved')]),
    id.map((each) => [accesses(each, [access('write', 'a', { outcome: 'pending' })])]),
    fc.tuple(id, fc.constantFrom('executed', 'denied', 'modified')).map((pair) => [outcome(...pair)]),
    fc.constantFrom('call', 'call', 'refusal', 'query', 'lose summary', 'lose rows'),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 25, size: 'max' }), async (steps) => {
      const { store, state, workspace, files, start, add } = useStore();
      await start();
      let made = 0;
      for (const each of steps) {
        if (each === 'call') await add(call(`c${made++}`, 'run', 'make'));
        else if (each === 'refusal') await add(denied(`c${made++}`, 'read', 'a'));
        else if (each === 'query') store.sessions(workspace);
        else if (each === 'lose summary') writeFileSync(files.summary, '{"form');
        else if (each === 'lose rows') rmSync(files.rows, { force: true });
        else await add(each);
      }
      const plain = readCalls(findTraces(state, workspace, {})[0], {}).map(withoutDetails);
      expect(store.calls(workspace, 's1')).toEqual(plain);
      expect(store.sessions(workspace)[0].counts).toMatchObject({
        attempted: made,
        denied: plain.filter((each) => each.outcome === 'denied').length,
      });
    }),
    { seed: 6, numRuns: 20 },
  );
});

test.each([
  ['\u001b[01;31m\u001b[KPASSWORD\u001b[m\u001b[K=hunter2', 'PASSWORD=[redacted]'],
  [
    '\u001b[34;1m"token"\u001b[0m\u001b[1;39m: \u001b[0;32m"hunter2"\u001b(B\u001b[m',
    '"token": "[redacted]"',
  ],
  ['made-\u001b[1mup\u001b[0m-value', '[redacted]'],
])('colours in the output %j do not hide its secret', async (output, recorded) => {
  const { store, workspace, add } = useStore({ secrets: ['made-up-value'] });
  await add(call('c1', 'run', 'grep'), outcome('c1', 'executed', { output }));
  expect(store.call(workspace, 's1', 'c1').output).toBe(recorded);
});
