import { expect, test } from 'vitest';
import { summarizeStatus } from '../../../extension/status/status-summary';

const summary = (policy = {}, problem = null, more = {}, frozen = 0) =>
  summarizeStatus(
    {
      folder: '/w',
      workspace: '/w',
      enforcement: { level: 'checked', problem },
      policy: { governed: true, hash: '', files: [], errors: [], untrusted: null, ...policy },
      agents: [{ title: 'A', state: 'seen working', problems: [] }],
      paused: null,
      lunch: null,
      ...more,
    },
    frozen,
  );
const error = { file: '/w/policy.yaml', range: { start: { line: 2 } }, message: 'unknown key' };
const untrusted = { digest: 'd', loosens: ['allows writing src'] };

test.each([
  [{}, 'governed, no sandbox', false],
  [{ governed: false }, 'not governed', false],
  [{ untrusted }, 'governed, no sandbox, policy not trusted', true],
  [{ untrusted, errors: [error] }, 'governed, no sandbox, policy error', true],
])('the label for %j is "%s"', (policy, label, needsAttention) => {
  expect(summary(policy)).toMatchObject({ label, needsAttention });
});

test('a policy alone is not called governed, and neither is an agent whose hooks have a problem', () => {
  const withAgent = (state, problems = []) =>
    summary({}, null, { agents: [{ title: 'A', state, problems }] });
  expect(withAgent('not set up')).toMatchObject({ label: 'no agent connected', icon: 'unlock' });
  expect(withAgent('set up', [{ message: 'Off.', fix: '' }])).toMatchObject({
    label: 'check hooks, no sandbox',
    icon: 'warning',
  });
});

test('the fix that would raise the level can be copied', () => {
  const { lines } = summary({}, { message: 'bubblewrap is missing', fix: 'apt-get install bubblewrap' });
  expect(lines.at(-2).action).toMatchObject({ argument: 'apt-get install bubblewrap' });
});

test('a pause takes the place of the level, and lunch and frozen sessions stand beside it', () => {
  const timed = { until: new Date().toISOString() };
  expect(summary({}, null, { paused: timed })).toMatchObject({
    label: expect.stringMatching(/^paused until/),
    needsAttention: true,
  });
  expect(summary({}, null, { lunch: timed }).label).toMatch(/^governed, no sandbox, lunch until/);
  expect(summary({}, null, {}, 2)).toMatchObject({
    label: 'governed, no sandbox, 2 frozen',
    needsAttention: true,
  });
});

test('a paused workspace is not said to sandbox commands', () => {
  const more = { enforcement: { level: 'staged', problem: null } };
  const level = (paused) => summary({}, null, { ...more, paused }).lines.at(-2).detail;
  expect(level(null)).toContain('run in a sandbox');
  expect(level({ until: new Date().toISOString() })).toMatch(/^Not in force/);
});

test('only an agent that was seen working, with nothing in its way, is called governed', () => {
  const off = [{ message: 'Its hooks are off.', fix: 'Turn them on.' }];
  const agents = [
    ['A', 'seen working'],
    ['B', 'set up'],
    ['C', 'seen working', off],
    ['D', 'set up', off],
    ['E', 'not set up'],
    ['F', 'not set up', [], false],
  ].map(([title, state, problems = [], detected = true]) => ({ title, state, problems, detected }));
  const lines = summary({}, null, { agents }).lines.slice(1);
  expect(lines.map(({ text }) => text)).toEqual([
    'A: seen working',
    'B: set up',
    'C: seen working',
    'C: Its hooks are off.',
    'D: set up',
    'D: Its hooks are off.',
    'E: not set up',
  ]);
  expect(lines.map(({ detail }) => detail).lastIndexOf('Governed.')).toBe(0);
});
