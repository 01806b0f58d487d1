import { expect, onTestFinished, test } from 'vitest';
import { AcceptedDefinitions } from '../../../server/gate';
import { workspaceAt } from '../../../server/workspace/workspace';
import { positionOf } from '../../support/language/authoring';
import { callTool, callWrite, POLICY, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { startLanguageServer } from '../../support/language/language-client';
import { useReviewer } from '../../support/reviewer';
import { events, useStore } from '../../support/trace/store';
import { useWorld } from '../../support/world';

runInThisProcess();

const policy = `version: 1
extends: [airlock:recommended]
rules:
  # Notes are harmless.
  - name: notes
    effect: allow
    write: notes
  - name: careful
    effect: ask
    write: scripts
`;

test('what an agent did, and what a person answered, shapes the policy', async () => {
  const world = await useGovernedWorld({ [POLICY]: policy });
  await world.airlock(['policy', 'trust', '--yes']);
  const reviewer = await useReviewer(world);
  const answered = async (call, how) => {
    await reviewer[how](await reviewer.next());
    await call;
  };
  await callWrite(world, 'notes/a.md', 'a');
  await callWrite(world, 'notes/b.md', 'b');
  await answered(callTool(world, 'WebFetch', { url: 'https://docs.example.com/a' }), 'approve');
  await answered(callTool(world, 'mcp__tracker__search', { text: 'x' }), 'approve');
  await answered(callWrite(world, 'src/{a}.ts', 'a'), 'approve');
  world.write({ 'src/{a}.ts': 'a' });
  await answered(callWrite(world, 'src/refused.ts', 'a'), 'deny');
  await answered(callWrite(world, 'scripts/deploy.sh', 'a'), 'approve');

  const server = await startLanguageServer(world);
  onTestFinished(() => server.stop());
  await server.type(POLICY);
  expect(await server.lensTitles(POLICY)).toEqual([
    '3 rules could spare approved reviews',
    'Decided 2 calls',
    'Decided 1 call',
  ]);
  const { decisions } = await server.askOwn('decisions', POLICY, { rule: 'notes' });
  expect(decisions.map(({ target }) => target)).toEqual(['notes/b.md', 'notes/a.md']);

  const edited = policy.replace('write: notes', 'write: notes/a.md');
  await server.type(POLICY, edited);
  expect(await server.lensTitles(POLICY)).toContain('This edit would flip 1 past decision');
  const flip = { target: 'notes/b.md', effect: 'allow', now: { effect: 'ask', rule: null } };
  expect((await server.askOwn('flips', POLICY)).decisions).toMatchObject([flip]);

  for (const [key, label] of [
    ['net:', 'docs.example.com'],
    ['tool:', 'tracker/search'],
    ['when:\n      agents:', 'claude-code'],
  ]) {
    const text = `${policy}  - name: new\n    ${key} \n`;
    await server.put(POLICY, text);
    const { items } = await server.ask('completion', POLICY, {
      position: positionOf(text, `${key} \n`, key.length + 1),
    });
    expect(items).toMatchObject([{ label, detail: expect.stringContaining('in traces') }]);
  }

  expect(await world.airlock(['policy', 'replay'])).toMatchObject({
    status: 0,
    stderr: '0 of 7 past decisions would flip.\n',
  });
  world.write({ 'next.yaml': edited, 'calls.jsonl': (await world.airlock(['trace', '--json'])).stdout });
  expect(await world.airlockJson(['policy', 'replay', 'next.yaml'])).toMatchObject([flip]);
  const elsewhere = { env: { AIRLOCK_HOME: world.path('~/empty') } };
  expect(
    await world.airlock(['policy', 'replay', 'next.yaml', '--calls', 'calls.jsonl'], elsewhere),
  ).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /^allow -> ask +write notes\/b\.md +\(default, airlock:recommended:\d+\)\n$/,
    ),
  });

  await server.type(POLICY, policy);
  const { after } = await server.askOwn('suggest', POLICY);
  expect((await world.airlock(['policy', 'suggest'])).stdout).toContain("+    write: ['src/\\{a\\}.ts']\n");
  expect(world.read(POLICY)).toBe(policy);
  await world.airlock(['policy', 'suggest', '--write']);
  expect(world.read(POLICY)).toBe(after);
  expect(after.startsWith(policy)).toBe(true);
  const spared = await world.airlockJson(['policy', 'replay']);
  expect(spared.map(({ target, now }) => [target, now.effect])).toEqual([
    ['https://docs.example.com/a', 'allow'],
    ['tracker/search', 'allow'],
    ['src/{a}.ts', 'allow'],
  ]);
});

test("a replay rebuilds a session's labels and files, and blames no grant or limit on the policy", async () => {
  const text = `version: 1
defaults: { read: allow, write: ask, run: ask }
rules:
  - { name: web, read: downloads, label: web }
  - { name: wary, effect: deny, run: make, when: { labels: web } }
  - { name: own, effect: allow, delete: '**', when: { own: true } }
  - { name: few, effect: allow, run: ping, limit: 1/session }
`;
  const world = useWorld({ [POLICY]: text });
  const { start, add } = useStore({ state: world.airlockHome, workspace: world.workspace });
  const asked = { effect: 'ask', source: `${POLICY}:2` };
  const approved = (id, command) => [
    events.call(id, 'run', command, asked),
    events.review(id),
    events.answer(id, 'approved'),
    events.outcome(id),
  ];
  await start();
  await add(
    approved('1', 'make check'),
    events.allowed('2', 'read', 'downloads/page.html'),
    approved('3', 'make check'),
    events.allowed('4', 'write', 'new.txt', asked),
    events.accesses('4', [events.access('write', 'new.txt', { ...asked, kind: 'create' })]),
    events.allowed('5', 'delete', 'new.txt', { rule: 'own', source: `${POLICY}:6` }),
    events.allowed('6', 'write', 'granted.txt', { rule: 'grant-1' }),
    events.denied('7', 'run', 'ping', { rule: 'few', source: `${POLICY}:7` }),
    approved('8', 'rm -r build'),
    approved('9', 'cargo test --all'),
  );
  expect(await world.airlockJson(['policy', 'replay'])).toMatchObject([{ call: '3', now: { rule: 'wary' } }]);
  expect(await world.airlockJson(['policy', 'suggest'])).toMatchObject([
    { action: 'run', patterns: ['cargo test', 'make check'], calls: 2 },
  ]);
});

test('suggestions are a folder where the approvals are, and no scratch file or file that is gone', async () => {
  const sources = Array.from({ length: 24 }, (_, index) => `src/${['ui', 'db'][index % 2]}/${index}.ts`);
  const kept = [...sources, 'README.md', 'debug.log', 'lib/a.ts', 'lib/b.ts', 'lib/c.ts', 'scripts/old.sh'];
  const files = Object.fromEntries(kept.map((path) => [path, '']));
  const world = useWorld({ [POLICY]: 'version: 1\ndefaults: { write: ask, net: ask }\n', ...files });
  const { start, add } = useStore({ state: world.airlockHome, workspace: world.workspace });
  const asked = { effect: 'ask', source: `${POLICY}:2` };
  const answered = (answer, action) => (target) => [
    events.call(target, action, target, asked),
    events.review(target),
    events.answer(target, answer),
    events.outcome(target),
  ];
  await start();
  await add(
    ...[...kept.slice(0, -1), 'scripts', 'gone', 'gone/a.txt', 'try.js'].map(answered('approved', 'write')),
    answered('denied', 'write')('lib/keys.ts'),
    answered('approved', 'delete')('old.txt'),
    answered('approved', 'net')('https://docs.test/a'),
  );
  expect(await world.airlockJson(['policy', 'suggest'])).toMatchObject([
    { patterns: ['README.md', 'lib/a.ts', 'lib/b.ts', 'lib/c.ts', 'src/'], folders: { 'src/': 24 } },
    { patterns: ['docs.test:443'], methods: ['GET', 'HEAD'] },
  ]);
});

test("lint compares a rule with the files on disk, git's ignored ones too, and with a server's accepted tools", async () => {
  const text = `version: 1
rules:
  - { name: final, effect: deny, write: migrations }
  - { name: keep, effect: deny, tool: tracker/delete_issue }
`;
  const world = useWorld({ [POLICY]: text, '.gitignore': 'db\n', 'db/migrations/1.sql': '' });
  const { repository } = workspaceAt(world.workspace);
  new AcceptedDefinitions(world.airlockHome, repository, 'tracker').changed([{ name: 'issue_delete' }]);
  new AcceptedDefinitions(world.airlockHome, '/elsewhere', 'tracker').changed([{ name: 'delete_issue' }]);
  const findings = await world.airlockJson(['policy', 'lint']);
  expect(findings.map(({ code, fix }) => [code, fix.title])).toEqual([
    ['misplaced-path', 'Change to db/migrations'],
    ['unknown-tool', 'Change to tracker/issue_delete'],
  ]);
});

test('trust shows the diff, what it does, the tests that would fail and the calls that would flip', async () => {
  const tested = `${policy}tests:\n  - { read: .env, expect: deny }\n`;
  const world = useWorld({ [POLICY]: tested });
  await world.airlock(['policy', 'trust', '--yes']);
  const { start, add } = useStore({ state: world.airlockHome, workspace: world.workspace });
  await start();
  await add(
    events.denied('1', 'read', '.env', { rule: 'env-files', source: 'airlock:recommended:7' }),
    events.allowed('2', 'write', 'notes/a.md', { rule: 'notes', source: `${POLICY}:5` }),
    // An earlier policy decided this, and the trusted one would already ask.
    events.allowed('3', 'write', 'old.md', { rule: 'old', source: `${POLICY}:9` }),
  );
  world.write({ [POLICY]: `${tested.replace('write: notes', 'write: docs')}except: { env-files: .env }\n` });
  const { status, stdout } = await world.airlock(['policy', 'trust']);
  expect(status).toBe(2);
  expect(stdout).toContain('-    write: notes\n+    write: docs\n');
  expect(stdout.slice(stdout.indexOf('Looser:')).trim().split('\n')).toEqual([
    'Looser:',
    '  - Agents could now read `.env`.',
    '  - Agents could now ask to write `.env`.',
    '  - Writing `docs` no longer asks.',
    '',
    '1 policy test would fail:',
    '  - deny read .env: gets allow, by default.',
    '',
    '2 past calls would flip:',
    ...[0, 1].map(() => expect.stringMatching(/deny → allow: read \.env|allow → ask: write notes\/a\.md/)),
    '',
    'Stricter:',
    '  - Writing `notes` now asks.',
  ]);
});

test('a PowerShell command is read as one by `check`, by tests, by a replay and by suggestions', async () => {
  const withRules = (...rules) => ({ version: 1, defaults: { read: 'allow', run: 'ask' }, rules });
  const world = await useGovernedWorld({ [POLICY]: JSON.stringify(withRules()) });
  await world.airlock(['policy', 'trust', '--yes']);
  const reviewer = await useReviewer(world);
  for (const command of ['Remove-Item -Recurse src', 'git status']) {
    const call = callTool(world, 'PowerShell', { command });
    await reviewer.approve(await reviewer.next());
    await call;
  }
  expect((await world.airlock(['policy', 'suggest'])).stdout).toBe('');

  const next = withRules(
    { name: 'careful', effect: 'deny', run: 'rm -r' },
    { name: 'look', effect: 'allow', run: 'git status' },
  );
  const tests = [
    { run: 'Remove-Item -Recurse src', shell: 'powershell', expect: 'deny' },
    { run: 'git status', shell: 'powershell', expect: 'ask' },
    { run: 'git status', expect: 'allow' },
  ];
  world.write({
    'next.yaml': JSON.stringify({ ...next, tests }),
    'calls.jsonl': (await world.airlock(['trace', '--json'])).stdout,
  });
  for (const from of [[], ['--calls', 'calls.jsonl']])
    expect(await world.airlockJson(['policy', 'replay', 'next.yaml', ...from])).toMatchObject([
      { target: 'Remove-Item -Recurse src', now: { effect: 'deny' } },
    ]);
  expect(await world.airlock(['policy', 'test', 'next.yaml'])).toMatchObject({ status: 0 });
  for (const { run, shell = 'bash', expect: effect } of tests) {
    const check = ['check', 'run', run, '--policy', 'next.yaml', '--shell', shell];
    expect(await world.airlockJson(check)).toMatchObject([{ effect }]);
  }
  expect((await world.airlock(['check', 'run', 'dir', '--shell', 'cmd'])).stderr).toMatch(
    /shell:.*powershell/,
  );
});
