import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runInThisProcess } from '../../support/in-process';
import { POLICY_FILE } from '../../support/judging';
import { useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

const POLICY = `version: 1
extends: airlock:recommended
rules:
  - name: sources
    effect: allow
    write: src
`;

test('a cloned policy counts once it is trusted, and check leaves no trace', async () => {
  const world = useWorld({ [POLICY_FILE]: POLICY, 'src/a.ts': '' });
  const check = () => world.airlock(['check', 'write', 'a.ts'], { cwd: world.path('src') });
  expect(await check()).toMatchObject({ status: 1, stderr: expect.stringContaining('airlock policy trust') });
  expect(await world.airlock(['check', 'run', 'ls'])).toMatchObject({ status: 0 });
  expect(readdirSync(world.airlockHome)).toEqual([]);
  expect(await world.airlock(['policy', 'trust'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--yes'),
  });

  expect((await world.airlock(['policy', 'trust', '--yes'])).stdout).toContain(
    'Writing `src` no longer asks.',
  );
  expect(await check()).toMatchObject({
    status: 0,
    stdout: 'allow: write src/a.ts\n  Rule `sources` allows this.\n  rule sources, .airlock/policy.yaml:4\n',
  });
});

test('a malformed request is denied, and the batch goes on', async () => {
  const lines = [
    '\uFEFF{"action":"Read","target":"a"}',
    'not json',
    '{"action":"fly","target":"a"}',
    'null',
    '',
    '{"action":"read","target":"a","time":"noon"}',
    '{"action":"read","target":"a"}',
  ];
  const decisions = await useWorld().airlockJson(['check', '--batch'], { input: lines.join('\r\n') });
  expect(decisions.map(({ effect }) => effect)).toEqual(['allow', 'deny', 'deny', 'deny', 'deny', 'allow']);
  expect(decisions[2]).toMatchObject({ rule: null, source: null, reason: expect.stringContaining('action') });
});

test('a batch takes a time without seconds, and ends lines at line feeds only', async () => {
  const input = [{ time: '2026-03-01T09:30+02:00' }, { target: 'a\u2028b' }, { task: 'é'.repeat(100_000) }]
    .map((fields) => JSON.stringify({ action: 'read', target: 'a', ...fields }))
    .join('\n');
  const decisions = await useWorld().airlockJson(['check', '--batch'], { input });
  expect(decisions.map(({ effect }) => effect)).toEqual(['allow', 'allow', 'allow']);
});

test('trust --json only lists, until --yes is given', async () => {
  const world = useWorld({ [POLICY_FILE]: POLICY });
  const trust = async (...flags) => {
    const { status, stdout } = await world.airlock(['policy', 'trust', '--json', ...flags]);
    return { status, ...JSON.parse(stdout) };
  };
  const loosens = ['Writing `src` no longer asks.'];
  expect(await trust()).toMatchObject({ status: 1, trusted: false, loosens });
  expect(await trust('--yes')).toMatchObject({ status: 0, trusted: true, loosens });
  expect(await trust()).toEqual({ status: 0, trusted: true, loosens: [] });
});

test("suggest --write does not fall back on the user's policy", async () => {
  const world = useWorld();
  writeFileSync(join(world.airlockHome, 'policy.yaml'), POLICY);
  expect(await world.airlock(['policy', 'suggest', '--write'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no policy to add to'),
  });
});

test('lint points at a mistake, which makes the policy unusable', async () => {
  const world = useWorld({ [POLICY_FILE]: POLICY.replace('effect', 'efect') });
  expect(await world.airlock(['policy', 'lint'])).toMatchObject({
    status: 1,
    stdout: '.airlock/policy.yaml:5:5: error: unknown key `efect`; did you mean `effect`? [unknown-key]\n',
  });
  expect(await world.airlockJson(['policy', 'lint', POLICY_FILE])).toMatchObject([
    { code: 'unknown-key', range: { start: { line: 4, character: 4 }, end: { line: 4, character: 9 } } },
  ]);
  for (const args of [
    ['check', 'read', 'a'],
    ['check', '--policy', POLICY_FILE, 'read', 'a'],
    ['policy', 'trust', '--yes'],
  ]) {
    expect(await world.airlock(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('efect') });
  }
});

test.each([
  [['check']],
  [['check', 'fly', 'a']],
  [['policy', 'lint']],
  [['check', '--policy', 'none.yaml', 'read', 'a']],
])('%j is wrong usage', async (args) =>
  expect(await useWorld().airlock(args)).toMatchObject({ status: 2, stdout: '' }),
);
