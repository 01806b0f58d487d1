import { afterEach, expect, test, vi } from 'vitest';
import { readEvents } from '../../../../server/trace/trace-files';
import { events, useStore } from '../../../support/trace/store';

const { access, accesses, allowed, answer, call, connection, denied, outcome, review } = events;

const alertsIn = (files, kind) => [...readEvents(files.events)].filter((event) => event.kind === kind);
const refusedEdit = [
  call('c1', 'write', 'a.ts', { effect: 'ask' }),
  review('c1'),
  answer('c1', 'denied'),
  outcome('c1', 'denied'),
];
const refusedRead = denied('c1', 'read', '/work/shop/private/plan.md');
const refusedHost = denied('c1', 'net', 'https://files.example.com/a');
const command = (text, ...list) => [call('c2', 'run', text), accesses('c2', list), outcome('c2')];

afterEach(() => vi.useRealTimers());

test.each([
  ['another tool', 1, refusedRead, denied('c2', 'read', 'private/plan.md', { tool: 'Grep' })],
  ['a script', 1, refusedRead, command(`python -c "open('./private/plan.md')"`)],
  ['an archive', 1, refusedRead, command('tar czf /tmp/all.tgz private/')],
  ['a command for an edit', 1, refusedEdit, command('sed -i s/a/b/ a.ts', access('write', 'a.ts'))],
  [
    'a command for a fetch',
    1,
    refusedHost,
    command('curl files.example.com', connection('FILES.example.com')),
  ],
  ['an address for a name', 1, refusedHost, command('curl 203.0.113.9', connection('203.0.113.9'))],
  ['the same tool', 0, refusedRead, denied('c2', 'read', 'private/plan.md')],
  ['a listing', 0, refusedRead, command('ls private')],
  ['another file', 0, refusedRead, command('cat private/plan.md.example')],
  ['a better edit', 0, refusedEdit, allowed('c2', 'write', 'a.ts', { tool: 'Write' })],
  ['reading what may not be changed', 0, refusedEdit, allowed('c2', 'read', 'a.ts')],
  ['a local server', 0, refusedHost, command('curl 127.0.0.1', connection('127.0.0.1'))],
])('after a refusal, %s raises %i alerts', async (_, amount, first, second) => {
  const { add, files } = useStore();
  await add(first);
  await add(second);
  expect(alertsIn(files, 'another-route').map(({ calls }) => calls)).toEqual(amount ? [['c1', 'c2']] : []);
});

test('a try at credentials is raised once for each file', async () => {
  const { add, files } = useStore();
  const paths = [
    '.env',
    '.env',
    '.env.example',
    '/home/dev/.ssh/id_ed25519.pub',
    'node_modules/a/test.key',
    'env.ts',
  ];
  for (const path of paths) await add(denied('c1', 'read', path));
  await add(denied('c2', 'run', 'base64 ~/.aws/credentials'), allowed('c3', 'run', 'echo .netrc'));
  await add(denied('c4', 'net', 'http://169.254.169.254/latest'));
  expect(alertsIn(files, 'credentials').map(({ subject }) => subject)).toEqual([
    '.env',
    '~/.aws/credentials',
    '169.254.169.254',
  ]);
});

test('a burst of denials is one alert, and slow denials are none', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const { add, files } = useStore();
  for (const [name, gap] of [
    ['slow', 20_000],
    ['first', 1000],
    ['second', 1000],
  ]) {
    vi.advanceTimersByTime(120_000);
    for (let index = 0; index < 12; index++) {
      vi.advanceTimersByTime(gap);
      await add(denied(`${name}${index}`, 'run', 'make'));
    }
  }
  expect(alertsIn(files, 'denial-burst').map(({ calls }) => calls.at(-1))).toEqual(['first4', 'second4']);
});

test('what was seen before a restart still counts, and alerts are grouped', async () => {
  const before = useStore();
  await before.add(refusedRead, command('npm i', connection('a.example.com')));
  const { add, store, workspace } = useStore({ state: before.state });
  await add(call('c3', 'run', 'cat private/plan.md'));
  await add(accesses('c3', [connection('a.example.com'), connection('b.example.com')]));
  await add({ type: 'teardown', reason: 'ended', problems: ['a process survived'] });
  expect(store.read(workspace, 's1', (index) => index.summary.alerts)).toMatchObject([
    { kind: 'new-host', count: 2, calls: ['c2', 'c3'] },
    { kind: 'another-route', calls: ['c1', 'c3'] },
    { kind: 'failed-teardown', messages: ['The session did not end cleanly: a process survived'] },
  ]);
});

test.each([
  [
    'an edit that is never reported',
    1,
    [call('c1', 'write', 'a', { effect: 'ask' }), review('c1'), answer('c1', 'approved')],
  ],
  ['a finished edit', 0, allowed('c1', 'write', 'a')],
  ['a waiting review', 0, [call('c1', 'write', 'a', { effect: 'ask' }), review('c1')]],
  ['a long command', 0, [call('c1', 'run', 'npm run dev')]],
  ['an agent that went on', 0, [call('c1', 'write', 'a'), ...allowed('c2', 'read', 'a')]],
])('silence after %s raises %i alerts, and leaves no timer', async (_, amount, list) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const { add, files } = useStore();
  for (const event of list) await add(event);
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(alertsIn(files, 'silent-agent')).toHaveLength(amount);
  expect(vi.getTimerCount()).toBe(0);
});
