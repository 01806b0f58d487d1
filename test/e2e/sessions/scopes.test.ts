import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { claudeCodeNeeds, runClaudeCode } from '../../support/claude-code';
import { callTool, hookLine, hookMessage, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useSite } from '../../support/servers';
import { useSessions } from '../../support/sessions';

runInThisProcess();

const FILES = {
  'src/a.txt': 'inside\n',
  'docs/b.txt': 'manual\n',
  'other/c.txt': 'outside\n',
  'top.txt': 'outside\n',
};

describe('a scope', () => {
  requires(needs.offline(), needs.bubblewrap(), needs.program('curl'));

  test('binds file tools, commands, mounts and the proxy, and no grant lifts it', async () => {
    const [inside, outside] = [await useSite(), await useSite()];
    const net = [inside, outside].map(({ port }) => `localhost:${port}`);
    const world = await useSessions({ rules: [{ name: 'sites', effect: 'allow', net }] }, FILES);
    const scope = { write: ['src'], read: ['docs'], run: ['sh'], net: [`http://${net[0]}/open`] };
    const session = await world.open({ scope });
    for (const [action, pattern] of [
      ['write', '.'],
      ['net', net[1]],
      ['run', 'id'],
    ])
      await world.ask('grant/make', { session: session.session, action, pattern, reason: 'test' });

    const agent = world.conversation('one', session.ticket);
    const decisions = [
      await agent.read('src/a.txt'),
      await agent.read('docs/b.txt'),
      await agent.read('other/c.txt'),
      await agent.write('docs/b.txt'),
      await agent.delegate('Explore'),
    ];
    expect(decisions).toEqual(['allow', 'allow', 'deny', 'deny', 'deny']);
    expect((await agent.tool('Bash', { command: 'id' })).told).toMatch(/outside the scope.*write src/);
    expect((await agent.tool('Grep', { pattern: 'side' })).input.glob).toMatch(/other.*top\.txt/);

    const urls = [`${net[0]}/open`, `${net[0]}/closed`, net[1]].map((url) => `http://${url}`);
    world.write({
      'src/job.sh': `cat src/a.txt docs/b.txt other/c.txt top.txt; echo x >src/new; echo x >docs/new; echo x >new
        for url in ${urls.join(' ')}; do curl -sf $url; done`,
    });
    expect((await agent.bash('sh src/job.sh')).stdout).toBe('inside\nmanual\nhello');
    expect(['src/new', 'docs/new', 'new'].map(world.exists)).toEqual([true, false, false]);
    expect([inside.requests.length, outside.connections]).toEqual([1, 0]);

    world.write({ 'candidate.yaml': 'version: 1\nrules: [{ name: closed, effect: deny, read: src/a.txt }]' });
    const replayed = await world.airlock(['policy', 'replay', 'candidate.yaml', '--json']);
    expect(replayed.stdout).toContain('src/a.txt');
    expect(replayed.stdout).not.toContain('built-in:scope');
  });
});

test('a ticket admits one conversation to its session, and holds the later ones to the same terms', async () => {
  const world = await useSessions({ rules: [{ name: 'mark', read: 'src/a.txt', label: 'seen' }] }, FILES);
  const session = await world.open({ task: 'fix', scope: { read: ['src'] }, lasts: 3_600_000 });
  const { scopes, expires, ticket } = session;
  for (const guess of [session.session, session.sandbox, 'f'.repeat(48)])
    expect(await world.conversation('guess', guess).read('src/a.txt')).toBe('deny');
  expect(await world.conversation(session.session).read('top.txt')).toBe('allow');
  expect(await world.calls(session)).toEqual([]);

  const [first, second] = ['first', 'second'].map((key) => world.conversation(key, ticket));
  expect(await first.read('src/a.txt')).toBe('allow');
  expect(await second.read('top.txt')).toBe('deny');
  expect(await world.calls(session)).toMatchObject([
    { agent: 'claude-code', task: 'fix', outcome: 'executed' },
  ]);
  const later = (await world.list()).at(-1);
  expect(later).toMatchObject({ task: 'fix', scopes, expires, labels: ['seen'] });
  for (const id of ['session', 'conversation', 'sandbox']) expect(later[id]).not.toBe(session[id]);

  // Resumed in another terminal, which has no ticket.
  await first.event('SessionEnd');
  expect(await world.conversation('first').read('top.txt')).toBe('deny');
  const resumed = (await world.list()).at(-1);
  expect(resumed).toMatchObject({ conversation: session.conversation, scopes, expires, labels: ['seen'] });
  expect(resumed.sandbox).not.toBe(session.sandbox);

  // A conversation that had no scope is resumed in this terminal.
  expect(await world.conversation(session.session, ticket).read('top.txt')).toBe('deny');
});

test('a conversation that reached in from outside keeps its labels and its freeze wherever it goes', async () => {
  const rules = [
    { name: 'mark', read: 'web', label: 'untrusted' },
    { name: 'careful', effect: 'deny', read: 'hr', when: { labels: 'untrusted' } },
    { name: 'vault', effect: 'deny', read: 'vault', freeze: true },
  ];
  const world = await useGovernedWorld({ '../outside/a': '' }, { defaults: { read: 'allow' }, rules });
  const read = async (session_id, cwd, name) => {
    const more = { session_id, cwd: world.path(cwd) };
    return (await callTool(world, 'Read', { file_path: world.path(name) }, more)).decision;
  };
  expect([await read('one', '../outside', 'web'), await read('one', '.', 'hr')]).toEqual(['allow', 'deny']);
  expect([await read('two', '../outside', 'vault'), await read('two', '.', 'a')]).toEqual(['deny', 'deny']);
  expect(await read('one', '.', 'a')).toBe('allow');
});

test('the sessions of a ticket end together, but for a frozen one, and no other does', async () => {
  const world = await useSessions({}, FILES);
  const [left, frozen, other] = [await world.open(), await world.open(), await world.open()];
  for (const key of ['first', 'cleared', 'resumed'])
    await world.conversation(key, left.ticket).read('top.txt');
  await world.conversation('first', left.ticket).event('SessionEnd');
  await world.ask('session/freeze', { session: frozen.session });
  expect(await world.list()).toHaveLength(4);

  for (const { ticket } of [left, left, frozen])
    expect(await world.ask('session/leave', { ticket })).toEqual([]);
  expect((await world.list()).map(({ session }) => session)).toEqual([frozen.session, other.session]);
});

describe('`session start -- AGENT`', () => {
  requires(claudeCodeNeeds(), needs.program('curl'));

  test('holds an agent that hides its variables from hooks, every hook client, and the published Claude Code CLI', async () => {
    const world = await useSessions({}, { ...FILES, 'scope.yaml': '\uFEFFRead: src\r\n' });
    await world.airlock(['init', '--yes', '--agent', 'claude-code']);
    const agent = `
      const { AIRLOCK_SESSION, ...env } = process.env;
      const [line, input] = process.argv.slice(1);
      require('child_process').spawnSync('sh', ['-c', line], { env, input, stdio: ['pipe', 1, 2] });
      process.exit(3);`;
    const message = JSON.stringify(hookMessage(world, 'Read', { file_path: world.path('top.txt') }));
    const argv = [process.execPath, '-e', agent, hookLine(world), message];
    const result = await world.airlock(['session', 'start', '--scope', 'scope.yaml', '--', ...argv]);
    expect(result).toMatchObject({ status: 3, stdout: expect.stringContaining('outside the scope') });
    expect(await world.list()).toEqual([]);

    const launcher = join(world.airlockHome, 'bin', 'airlock-hook');
    const { ticket } = await world.open({ scopeFile: 'scope.yaml' });
    for (const [key, without] of Object.entries({
      curl: /^(airlock)=.*/gm,
      node: /^(curl)=.*/gm,
    })) {
      world.write({ '../hook': world.read(launcher).replace(without, '$1=') });
      const input = message.replace('"conversation"', `"${key}"`);
      const sent = world.start('sh', ['../hook', 'claude-code'], { input, env: { AIRLOCK_SESSION: ticket } });
      expect((await sent.done).stdout).toContain('outside the scope');
    }

    const session = await world.open({ scopeFile: 'scope.yaml' });
    const steps = ['src/a.txt', 'top.txt'].map((name) => ({
      tool: 'Read',
      input: { file_path: world.path(name) },
    }));
    await runClaudeCode(world, steps, { env: { AIRLOCK_SESSION: session.ticket } });
    expect((await world.calls(session)).map(({ outcome }) => outcome)).toEqual(['executed', 'denied']);
  });
});

test('a subagent has its own identity and scope and no grant, and its trace leads back to the prompt', async () => {
  const explorers = {
    name: 'explorers',
    effect: 'allow',
    delegate: 'Explore',
    scope: { read: ['docs', 'other'] },
  };
  const careful = { name: 'careful', effect: 'deny', write: 'src', when: { labels: 'untrusted' } };
  const rules = [explorers, careful, { name: 'manual', read: 'docs', label: 'untrusted' }];
  const world = await useSessions({ defaults: { write: 'deny' }, rules }, FILES);
  const session = await world.open({ scope: { write: ['src'], read: ['docs'], delegate: ['*'] } });
  await world.ask('grant/make', {
    session: session.session,
    action: 'write',
    pattern: 'src',
    reason: 'test',
  });
  const agent = world.conversation('one', session.ticket);
  await agent.event('UserPromptSubmit', { prompt: 'Read the manual' });
  await agent.delegate('Explore');
  await agent.delegate('Plan');
  await agent.event('UserPromptSubmit', { prompt: 'Meanwhile' });
  const [explorer, planner] = [agent.subagent('a', 'Explore'), agent.subagent('b', 'Plan')];

  expect([await planner.read('src/a.txt'), await planner.write('src/b'), await agent.write('src/b')]).toEqual(
    ['allow', 'deny', 'allow'],
  );
  const reads = [
    await explorer.read('src/a.txt'),
    await explorer.read('other/c.txt'),
    await explorer.read('docs/b.txt'),
  ];
  expect(reads).toEqual(['deny', 'deny', 'allow']);
  expect(await agent.write('src/c')).toBe('deny');

  const calls = await world.calls(session);
  const { delegation, parent } = calls.find((call) => call.agent === 'claude-code/Explore');
  expect([parent, delegation.calls, delegation.scopes]).toEqual([
    session.session,
    [calls[0].id],
    [explorers.scope],
  ]);
  expect(Date.parse(delegation.expires)).toBeGreaterThan(Date.now());
  const chain = `${delegation.id}, started by ${session.session} in ${calls[0].id}`;
  expect((await world.airlock(['trace'])).stdout).toContain(`${chain} · for the prompt: Read the manual`);
  expect((await world.airlock(['trace', 'export', '--format', 'html'])).stdout).toContain(chain);
});

test('a child session is no wider than its parent, shares its labels, and ends with it', async () => {
  const world = await useSessions({ rules: [{ name: 'manual', read: 'docs', label: 'untrusted' }] }, FILES);
  const parent = await world.open({ scope: { read: ['src', 'docs'] }, lasts: 60_000 });
  world.write({ 'wide.json': '{"read": ["docs", "other"]}' });
  const flags = ['--parent', parent.session, '--scope', 'wide.json', '--for', '2h'];
  const [child] = await world.airlockJson(['session', 'start', ...flags]);
  expect(child).toMatchObject({ parent: parent.session, expires: parent.expires });
  await world.open({ parent: parent.session });
  await world.open();

  const agent = world.conversation('one', child.ticket);
  const reads = [
    await agent.read('src/a.txt'),
    await agent.read('other/c.txt'),
    await agent.read('docs/b.txt'),
  ];
  expect(reads).toEqual(['deny', 'deny', 'allow']);
  expect((await world.list()).map(({ labels }) => labels.join())).toEqual([
    'untrusted',
    'untrusted',
    'untrusted',
    '',
  ]);
  expect((await world.airlock(['session', 'list'])).stdout).toMatch(
    /parent: .*labels: untrusted.*scope: read src, docs/,
  );

  await world.ask('session/end', { session: parent.session });
  expect(await world.list()).toHaveLength(1);
  expect(await agent.read('docs/b.txt')).toBe('deny');
});

test('each condition holds through the daemon', async () => {
  const hour = new Date().getUTCHours();
  const span = (from, to) => `${(hour + from) % 24}:00-${(hour + to) % 24}:00`;
  const world = await useSessions();
  const { ticket, user } = await world.open({ task: 'fix-login' });
  const conditions = {
    agents: ['claude-*', 'codex'],
    users: [user, 'somebody-else'],
    tasks: ['fix-*', 'release'],
    hours: [span(0, 2), span(3, 4)],
  };
  const names = Object.entries(conditions).flatMap(([key, values]) =>
    values.map((value, index) => ({ name: `${key}${index}`, when: { [key]: value } })),
  );
  const rules = [
    ...names.map(({ name, when }) => ({ name, effect: 'allow', read: name, when })),
    { name: 'twice', effect: 'allow', read: 'limited', limit: '2/min' },
    { name: 'once', effect: 'allow', run: 'echo', limit: '1/session' },
    { name: 'notes', effect: 'allow', write: '*.md' },
    { name: 'mine', effect: 'deny', read: '*.md', when: { own: true } },
  ];
  world.setPolicy({ defaults: { read: 'deny' }, rules });
  const agent = world.conversation('one', ticket);
  const decisions = [];
  for (const name of [...names.map((one) => one.name), 'limited', 'limited', 'limited'])
    decisions.push(await agent.read(name));
  expect(decisions.join()).toBe(`${'allow,deny,'.repeat(4)}allow,allow,deny`);

  expect([await agent.bash('echo 1'), await agent.bash('echo 2')]).toMatchObject([
    { stdout: '1\n' },
    { status: 77 },
  ]);

  expect(await agent.write('note.md')).toBe('allow');
  world.write({ 'note.md': 'new\n' });
  expect([await agent.read('note.md'), await world.conversation('two').read('note.md')]).toEqual([
    'deny',
    'allow',
  ]);
});
