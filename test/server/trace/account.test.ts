import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RESULTS } from '../../../server/protocol/trace';
import { htmlReport } from '../../../server/trace/export/report';
import { findTraces, readCalls } from '../../../server/trace/find';
import { overviewOf, rowAt } from '../../../server/trace/panel/rows';
import { findDigest, findRows } from '../../../server/trace/panel/search';
import { gatherStats } from '../../../server/trace/stats';
import { events, useStore } from '../../support/trace/store';

const { access, accesses, answer, call, connection, outcome, review } = events;

const run = call('c', 'run', 'make');
const ended = (status, more = {}, word = 'executed') => outcome('c', word, { status, ...more });
const noPost = { effect: 'deny', outcome: 'denied', rule: 'no-post', source: 'p.yaml:3' };
const refusal = (more = {}) => accesses('c', [connection('example.com', { ...noPost, ...more })]);
const teardown = { type: 'teardown', reason: 'it ended', problems: [] };
const undo = (id, more = {}) => ({ type: 'undo', call: id, user: 'dev', paths: ['a'], ...more });
const FROZEN = 'This session is frozen, because dev froze it.';

async function useRecord(...list) {
  const made = useStore();
  await made.start();
  await made.add(...list);
  return { ...made, borrow: (use) => made.store.read(made.workspace, 's1', use) };
}

test.each([
  ['executed', 'It ran, and exited with status 0.', [run, ended(0)]],
  ['failed', 'It ran, and exited with status 3.', [run, ended(3)]],
  [
    'partly-denied',
    'It ran, and exited with status 0. Refused: net example.com:443. No posts.',
    [run, refusal({ reason: 'No posts.' }), ended(0)],
  ],
  [
    'partly-denied',
    'It ran, and exited with status 0. Refused: net example.com:443. Rule `no-post` denies this.',
    [run, refusal(), ended(0)],
  ],
  [
    'partly-denied',
    'It ran, and exited with status 1. Withheld: the variable TOKEN.',
    [run, ended(1, { withheld: ['the variable TOKEN'] })],
  ],
  [
    'stopped',
    `It was stopped part way. ${FROZEN} Its changes did not land.`,
    [
      run,
      accesses('c', [connection('example.com')]),
      ended(137, { stopped: `${FROZEN} Stop, and tell the user.` }, 'denied'),
    ],
  ],
  ['stopped', 'It was stopped part way, by SIGINT.', [run, ended(130)]],
  ['stopped', 'Its session ended before it had a result.', [run, teardown]],
  ['undone', 'Its changes were taken back.', [run, ended(0), undo('c')]],
  ['executed', 'It ran, and exited with status 0.', [run, ended(0), undo('c'), undo('c', { redo: true })]],
  [
    'executed',
    'It ran, and exited with status 0. Its changes went to a draft, and not to the workspace.',
    [{ ...run, draft: 'draft-1' }, accesses('c', [access('write', 'a')]), ended(0)],
  ],
  ['unjudged', 'Not judged.', [{ ...run, rule: 'pause', reason: 'Not judged.' }, outcome('c')]],
  [
    'denied',
    'dev denied it: Not today.',
    [
      { ...run, effect: 'ask' },
      review('c'),
      answer('c', 'denied', { reason: 'Not today.' }),
      outcome('c', 'denied'),
    ],
  ],
  [
    'denied',
    'dev sent it back: a:1 (`x`): Shorter.',
    [
      { ...run, effect: 'ask' },
      review('c'),
      answer('c', 'denied', {
        reason: 'Mend what these comments say:\n- a:1 (`x`): Shorter.',
        sentBack: true,
      }),
      outcome('c', 'denied'),
    ],
  ],
  [
    'denied',
    'dev sent it back: Shorter.',
    [
      { ...run, effect: 'ask' },
      review('c'),
      answer('c', 'denied', { reason: 'Shorter.', sentBack: true }),
      outcome('c', 'denied'),
    ],
  ],
  [
    'denied',
    'It was denied: the file is open.',
    [run, outcome('c', 'denied', { note: 'Airlock denied this call: the file is open.' })],
  ],
])('%s: %s', async (result, explanation, list) => {
  const { store, workspace } = await useRecord(...list);
  expect(store.call(workspace, 's1', 'c')).toMatchObject({ result, explanation });
  expect(store.sessions(workspace)[0].counts).toMatchObject({ attempted: 1, [result]: 1 });
});

test("a decision's effect, rule and reason come from one access, and the call's own is kept", async () => {
  const { store, workspace } = await useRecord(run, refusal({ reason: 'No posts.' }), ended(0));
  expect(store.call(workspace, 's1', 'c')).toMatchObject({
    effect: 'deny',
    rule: 'no-post',
    reason: 'No posts.',
    admission: { effect: 'allow', reason: run.reason },
  });
});

test('each count is what its filter finds, in the panel, the terminal, the totals and the report', async () => {
  const id = fc.nat(3).map((number) => `c${number}`);
  const word = fc.constantFrom('executed', 'executed', 'denied', 'modified', 'failed', 'pending');
  const ending = fc.constantFrom(
    {},
    { status: 0 },
    { status: 3 },
    { status: 137 },
    { status: 1, stopped: 'It timed out.' },
    { status: 1, withheld: ['the variable A'] },
  );
  const step = fc.oneof(
    fc.tuple(id, word).map(([one, is]) => accesses(one, [access('write', 'a', { outcome: is })])),
    fc.tuple(id, word).map(([one, is]) => accesses(one, [connection('example.com', { outcome: is })])),
    fc.tuple(id, fc.constantFrom({}, { redo: true }, { failed: 'no' })).map((pair) => undo(...pair)),
    fc.constantFrom(teardown, 'query', 'query'),
  );
  const start = fc.constantFrom({}, {}, {}, {}, { effect: 'ask' }, { effect: 'deny' }, { rule: 'pause' });
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(start, word, ending), { minLength: 4, maxLength: 4 }),
      fc.array(step, { maxLength: 8 }),
      fc.array(step, { maxLength: 4 }),
      async (calls, before, after) => {
        const made = await useRecord(calls.map(([more], index) => call(`c${index}`, 'run', 'make', more)));
        const { store, state, workspace, add, borrow } = made;
        const endings = calls.map(([, is, more], index) => outcome(`c${index}`, is, more));
        for (const each of [...before, ...endings, ...after]) {
          if (each === 'query') store.sessions(workspace);
          else await add(each);
        }
        const { counts } = borrow(overviewOf).session;
        const traces = findTraces(state, workspace, {});
        const report = htmlReport(traces, {});
        expect(RESULTS.reduce((sum, result) => sum + counts[result], 0)).toBe(counts.attempted);
        for (const result of RESULTS) {
          const { rows } = await findRows(borrow, { result });
          const words = `${result.replace('-', ' ')}</li>`;
          expect({
            panel: rows.map((row) => borrow((index) => rowAt(index, row)).result),
            terminal: readCalls(traces[0], { result }).length,
            stats: gatherStats(traces, {}).results[result],
            report: Number(RegExp(`<b>(\\d)</b> ${words}`).exec(report)?.[1] ?? 0),
          }).toEqual({
            panel: Array(counts[result]).fill(result),
            terminal: counts[result],
            stats: counts[result],
            report: counts[result],
          });
          if (counts[result] > 0) seen.add(result);
        }
      },
    ),
    { seed: 18, numRuns: 80 },
  );
  expect([...seen].sort()).toEqual(RESULTS.toSorted());
}, 120_000);

test.each([
  [{ text: '8443' }, 1],
  [{ text: 'example.com:8443' }, 1],
  [{ host: ':8443' }, 1],
  [{ host: '203.0.113.7:8443' }, 1],
  [{ host: 'docs.example.org:443' }, 1],
  [{ host: ':9443' }, 0],
])('a port is searched for by %j', async (filter, amount) => {
  const dialled = { ...connection('example.com').connection, port: 8443 };
  const { borrow } = await useRecord(
    run,
    accesses('c', [access('net', 'https://example.com/a', { connection: dialled })]),
    events.allowed('fetch', 'net', 'https://docs.example.org/a'),
  );
  expect((await findRows(borrow, filter)).rows).toHaveLength(amount);
});

test('the summary has the last run of each command, and only the changes that stand', async () => {
  const wrote = (id, path, kind, patch = '') => [
    call(id, 'run', `make ${id}`),
    accesses(
      id,
      [access(kind === 'delete' ? 'delete' : 'write', path, { kind })],
      [{ path, proposed: patch, landed: patch }],
    ),
    outcome(id, 'executed', { status: 0 }),
  ];
  const tests = (id, status) => [call(id, 'run', 'npm test'), outcome(id, 'executed', { status })];
  const { borrow } = await useRecord(
    tests('t1', 1),
    wrote('a', 'kept.ts', 'modify', '--- a\n+++ b\n@@ -1 +1,2 @@\n--- old\n+++ new\n+more\n'),
    wrote('b', 'scratch.txt', 'create'),
    wrote('c', 'scratch.txt', 'delete'),
    wrote('d', 'undone.ts', 'create'),
    undo('d'),
    tests('t2', 0),
  );
  const { changed, ran } = await findDigest(borrow);
  expect(changed).toEqual({
    total: 1,
    first: [{ path: 'kept.ts', kind: 'modify', added: 2, removed: 1, isUnjudged: false, call: 'a' }],
  });
  expect(ran.first[0]).toMatchObject({ command: 'npm test', status: 0, times: 2, call: 't2' });
});

test("a draft's changes are summed up apart until they land, and its review is named by its files", async () => {
  const wrote = (id, target, more) => [
    call(id, 'write', target, more),
    accesses(id, [access('write', 'a.ts', { kind: 'create' })]),
    outcome(id, 'executed'),
  ];
  const { borrow, add } = await useRecord(wrote('edit', 'a.ts', { draft: 'draft-1' }));
  const paths = async () => {
    const { drafted, changed } = await findDigest(borrow);
    return [drafted, changed].map(({ first }) => first.map(({ path }) => path));
  };
  expect(await paths()).toEqual([['a.ts'], []]);
  await add(wrote('landing', 'draft-1', { tool: 'draft' }));
  expect(await paths()).toEqual([[], ['a.ts']]);
  expect(borrow((index) => rowAt(index, index.locate('landing')))).toMatchObject({
    action: 'review',
    target: 'the draft: a.ts',
  });
});

test('a send-back says so in the panel and the report, and stays a denial in the counts', async () => {
  const { state, workspace, store, borrow } = await useRecord(
    call('c', 'write', 'draft-1', { tool: 'draft', effect: 'ask' }),
    review('c'),
    answer('c', 'denied', { reason: 'Shorter.', sentBack: true }),
    outcome('c', 'denied'),
  );
  expect(borrow((index) => rowAt(index, index.locate('c')))).toMatchObject({
    result: 'denied',
    sentBack: true,
  });
  expect(store.sessions(workspace)[0].counts.denied).toBe(1);
  const report = htmlReport(findTraces(state, workspace, {}), {});
  expect(report).toMatch(/class="outcome sent-back"[^]*?<\/span>sent back/);
  expect(report).not.toContain('class="outcome denied"');
});

test("a rule's name is set off as code in a report, and stays text", async () => {
  const { state, workspace } = await useRecord(run, refusal({ reason: 'Rule `<b>` denies this.' }), ended(0));
  expect(htmlReport(findTraces(state, workspace, {}), {})).toContain(
    'Rule <code>&#60;b&#62;</code> denies this.',
  );
});

test("a report has the panel's policy, also where that changed after the last call", async () => {
  const { borrow, state, workspace } = await useRecord(run, ended(0), {
    type: 'policy',
    policy: 'ab'.repeat(32),
  });
  expect(borrow(overviewOf).policy).toBe('ab'.repeat(32));
  expect(htmlReport(findTraces(state, workspace, {}), {})).toContain('>abababab</code></dd>');
});
