import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { callTool, callWrite, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useServer } from '../../support/servers';
import { airlockBin } from '../../support/world';

runInThisProcess();

const recommended = (rules = [], defaults = {}) => ({ extends: 'airlock:recommended', rules, defaults });
const inSubagent = { agent_id: 'helper', agent_type: 'general-purpose' };

async function useGrantWorld(files = {}, policy = recommended()) {
  const world = await useGovernedWorld(files, policy);
  const reviewer = await useReviewer(world);
  const request = (method, params = {}) =>
    reviewer.client.request(method, { folder: world.workspace, ...params });
  /** Expects the call to wait for a person, and denies it. */
  async function expectAsked(call) {
    const review = await Promise.race([reviewer.next(), call.then(() => null)]);
    expect(review).not.toBeNull();
    await reviewer.deny(review);
    await call;
  }
  return { world, reviewer, request, expectAsked };
}

test('an answer for a while ends by itself, and editors are told', async () => {
  const { world, reviewer, request, expectAsked } = await useGrantWorld();
  let told = 0;
  reviewer.client.on('workspace/changed', () => told++);
  const first = callWrite(world, 'a.txt', '1');
  const { id } = await reviewer.next();
  await world.airlock(['review', 'approve', id, '--for', '1h']);
  await first;
  const [{ expires, session }] = await request('grant/list');
  expect(Date.parse(expires) - Date.now()).toBeCloseTo(3_600_000, -5);
  expect((await callWrite(world, 'a.txt', '2')).decision).toBe('allow');

  const before = told;
  await request('grant/make', { session, action: 'write', pattern: 'b.txt', reason: '', lasts: 200 });
  await expect.poll(() => told).toBeGreaterThan(before);
  expect(await request('grant/list')).toHaveLength(1);
  await expectAsked(callWrite(world, 'b.txt', ''));
});

test('"always" holds in other worktrees and under the next daemon, but for no subagent, until it is revoked', async () => {
  const { world, request, expectAsked } = await useGrantWorld();
  const tree = join(world.base, 'tree');
  world.git('add', '.');
  world.git('commit', '-qm', 'start');
  world.git('worktree', 'add', '-q', tree);
  const inTree = () => callWrite(world, join(tree, 'docs/a.md'), '', { cwd: tree, session_id: 'tree' });
  const [made] = await world.airlockJson(['grant', 'write', 'docs', '--always', '--reason', 'prose']);
  expect(made).toMatchObject({ session: null, expires: null, reason: 'prose' });
  await expectAsked(callWrite(world, 'docs/a.md', '', inSubagent));
  const secret = { action: 'run', pattern: "curl -H 'Authorization: Bearer fake123'", reason: '' };
  await expect(request('grant/always', secret)).rejects.toThrow('holds a secret');

  await world.airlock(['daemon', 'stop']);
  const reviewer = await useReviewer(world);
  expect((await inTree()).decision).toBe('allow');
  expect((await world.airlock(['grant', 'list'], { cwd: tree })).stdout).toContain('docs  until revoked');
  await world.airlock(['grant', 'revoke', made.id], { cwd: tree });
  const again = inTree();
  await reviewer.deny(await reviewer.next());
  expect((await again).decision).toBe('deny');
  const { stdout } = await world.airlock(['trace', 'export']);
  expect(stdout).toMatch(new RegExp(`"grant":"${made.id}".*"reason":"prose"`));
});

test('a damaged file of grants allows nothing, is named, and is not overwritten', async () => {
  const { world, request } = await useGrantWorld({}, recommended([], { write: 'deny' }));
  await request('grant/always', { action: 'write', pattern: 'docs', reason: '' });
  await world.airlock(['daemon', 'stop']);
  const folder = join(world.airlockHome, 'grants');
  const path = join(folder, readdirSync(folder)[0]);
  const damaged = readFileSync(path, 'utf8').slice(0, -1);
  world.write({ [path]: damaged });
  expect((await callWrite(world, 'docs/a.md', '')).told).toContain('default for write is deny');
  expect((await world.airlock(['grant', 'write', 'src', '--always'])).stderr).toContain(`${path} is damaged`);
  expect(world.read(path)).toBe(damaged);
});

describe('with a sandbox', () => {
  requires(needs.bubblewrap(), needs.offline(), needs.program('curl'));

  test('the lunch switch lands reversible edits, waiting ones too, and nothing else', async () => {
    const rules = [
      { name: 'diary', effect: 'ask', read: 'diary.txt' },
      { name: 'announce', effect: 'ask', run: 'announce' },
      { name: 'locked', effect: 'deny', write: 'locked' },
    ];
    const files = { 'diary.txt': '', 'old.txt': 'old' };
    const { world, reviewer, request, expectAsked } = await useGrantWorld(files, recommended(rules));
    const waiting = callWrite(world, 'a.txt', '');
    await reviewer.next();
    const [{ id }] = await world.airlockJson(['grant', 'lunch', '--for', '1h']);
    expect((await waiting).decision).toBe('allow');

    const shown = [];
    reviewer.client.on('review/changed', ({ reviews }) => shown.push(...reviews));
    expect((await callWrite(world, 'b.txt', '', inSubagent)).decision).toBe('allow');
    const run = await world.airlock(['run', '--', 'mv', 'old.txt', 'new.txt']);
    expect([run.status, run.stderr, world.read('new.txt'), shown]).toEqual([0, '', 'old', []]);
    await request('changes/undo');
    expect(world.read('old.txt')).toBe('old');

    await expectAsked(callWrite(world, '.vscode/tasks.json', '{}'));
    await expectAsked(callTool(world, 'Read', { file_path: world.path('diary.txt') }));
    await expectAsked(callTool(world, 'Bash', { command: 'announce' }));
    await expectAsked(callTool(world, 'WebFetch', { url: 'https://example.test/', prompt: '' }));
    await expectAsked(callTool(world, 'mcp__tracker__create', {}));
    expect((await callWrite(world, 'locked/a', '')).decision).toBe('deny');

    expect((await world.airlock(['doctor'])).stdout).toContain(`airlock grant revoke ${id}`);
    expect((await world.airlock(['trace', 'export'])).stdout).toMatch(/the lunch switch of \S+ allows it/);
    const renewed = await request('grant/lunch', { lasts: 60_000 });
    expect(await request('grant/list')).toEqual([renewed]);
    await request('grant/revoke', { id: renewed.id });
    await expectAsked(callWrite(world, 'c.txt', ''));
    await expect(request('grant/lunch', { lasts: 25 * 3_600_000 })).rejects.toThrow('at most 24h');
  });

  test('revoking "always" closes its connection, and an end reaches a waiting review and the next command\'s mounts', async () => {
    const server = await useServer(createServer((socket) => socket.write('open\n')));
    const host = `localhost:${server.port}`;
    const rules = [{ name: 'local', effect: 'ask', net: host }];
    const { world, reviewer, request } = await useGrantWorld({ '~/data/a': 'shown' }, recommended(rules));
    const session = (await world.airlock(['session', 'start'])).stdout.trim();
    const start = (script) =>
      world.start(process.execPath, [airlockBin, 'run', '--session', session, '--', 'bash', '-c', script]);
    const always = (action, pattern) => request('grant/always', { action, pattern, reason: '' });
    const [net, read] = [await always('net', host), await always('read', '~/data')];
    const show = `file=${world.path('~/data/a')}; cat $file`;

    const running = start(`${show}; cat </dev/tcp/127.0.0.1/${server.port}`);
    await expect.poll(() => running.output.stdout).toBe('shownopen\n');
    for (const { id } of [net, read]) await request('grant/revoke', { id });
    expect((await running.done).stderr).toContain(`closed the connection to ${host}`);
    expect((await start(show).done).stdout).toBe('');

    // Only the grant lifts the denial of a file outside, and the built-in rule for `.envrc` still asks.
    const outside = () => callWrite(world, '~/data/.envrc', '');
    const write = await always('write', '~/data');
    const waiting = outside();
    await reviewer.next();
    await request('grant/revoke', { id: write.id });
    expect((await waiting).told).toContain('now denies it');
  });
});
