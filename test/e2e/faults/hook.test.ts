import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import {
  callTool,
  callWrite,
  govern,
  hookMessage,
  POLICY,
  sendHook,
  sendPrompt,
  useGovernedWorld,
} from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

const readFile = (world, name = 'a.txt') => callTool(world, 'Read', { file_path: world.path(name) });
const daemonPid = async (world) => (await world.airlockJson(['daemon', 'start']))[0].pid;
const denial = (cause) => ({ decision: 'deny', told: expect.stringMatching(cause) });

/** Makes the hook do without these programs. */
const without =
  (...programs) =>
  (world) => {
    const hook = join(world.airlockHome, 'bin', 'airlock-hook');
    const blank = (text, program) => text.replace(new RegExp(`^${program}=.*`, 'm'), `${program}=`);
    // By a rename, since a shell may be reading it.
    writeFileSync(`${hook}.new`, programs.reduce(blank, readFileSync(hook, 'utf8')), { mode: 0o700 });
    renameSync(`${hook}.new`, hook);
  };

describe.each([
  ['by curl', without()],
  ['by Node', without('curl')],
])('the installed hook, %s,', (_, prepare) => {
  test('denies each bad message and names the cause', async () => {
    const world = await useGovernedWorld({ 'a.txt': '' }, { defaults: { read: 'allow' } });
    await daemonPid(world);
    prepare(world);
    const message = (input, more?) => JSON.stringify(hookMessage(world, 'Read', input, more));
    const cases = [
      ['', /not valid JSON/],
      ['{"tool_name":', /not valid JSON/],
      ['[]', /malformed/],
      [message({ file_path: 'a.txt' }, { session_id: undefined }), /session_id/],
      [message({ file_path: 'a.txt' }, { cwd: 'here' }), /absolute/],
      [message({ file_path: 'a.txt' }, { hook_event_name: 'PreTool' }), /unknown event/],
      [message({ file_path: 7 }), /unexpected arguments/],
      [message({ file_path: 'a\0' }), /NUL/],
      [message({ file_path: 'a.txt', pad: 'x'.repeat(33 * 2 ** 20) }), /larger than 32 MiB/],
      [
        message({ file_path: 'a.txt', deep: 0 }).replace(
          '"deep":0',
          `"deep":${'['.repeat(99)}${']'.repeat(99)}`,
        ),
        /nested/,
      ],
    ];
    for (const [text, cause] of cases)
      expect(await sendHook(world, text, 'PreToolUse')).toMatchObject(denial(cause));
    expect(await sendHook(world, `\ufeff${message({ file_path: 'a.txt' })}\r\n`, 'PreToolUse')).toMatchObject(
      { decision: 'allow' },
    );
  });

  test('denies a waiting edit when the daemon dies, and starts another for the next call', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'old' });
    const reviewer = await useReviewer(world);
    prepare(world);
    const waiting = callWrite(world, 'a.txt', 'new');
    await reviewer.next();
    // Heartbeats alone must not pass for a reply with no opinion.
    await delay(1200);
    const pid = await daemonPid(world);
    process.kill(pid, 'SIGKILL');
    expect(await waiting).toMatchObject(denial(/daemon stopped/));
    // A dying process closes its sockets one by one, and a call that reaches it meanwhile is denied too.
    await expect.poll(() => existsSync(`/proc/${pid}`)).toBe(false);
    expect(await readFile(world)).toMatchObject({ decision: 'allow' });
    const calls = await world.airlockJson(['trace']);
    const distinct = (key) => new Set(calls.map((call) => call[key])).size;
    expect(['conversation', 'session', 'sandbox'].map(distinct)).toEqual([1, 2, 2]);
    expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
  });
});

test('a hung daemon denies by every route, and a call that nobody can review says how to attach', async () => {
  const [hung, unattended] = await Promise.all([useGovernedWorld({ 'a.txt': '' }), useGovernedWorld()]);
  const alone = callWrite(unattended, 'a.txt', 'new');
  const pid = await daemonPid(hung);
  process.kill(pid, 'SIGSTOP');
  const input = JSON.stringify(hookMessage(hung, 'Read', { file_path: 'a.txt' }));
  const [byCurl, byNode] = await Promise.all([
    readFile(hung),
    hung.airlock(['hook', 'claude-code'], { input }),
  ]);
  const hangs = /its daemon hangs.*\nFor help: airlock troubleshoot daemon hangs\n/;
  expect(byCurl).toMatchObject(denial(hangs));
  expect(byNode).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(hangs) });

  expect((await hung.airlock(['daemon', 'stop'])).stderr).toContain('killed');
  expect(await readFile(hung)).toMatchObject({ decision: 'allow' });
  expect(await alone).toMatchObject(denial(/no reviewer is attached.*airlock review/));
});

test('`hook` exits 2, never 1, for an unknown agent or a daemon that cannot start', async () => {
  const world = useWorld({ '~/file': '' });
  // The long one is still being sent when the daemon knows its answer.
  for (const input of ['{}', JSON.stringify({ text: 'x'.repeat(8 * 2 ** 20) })])
    expect(await world.airlock(['hook', 'nobody'], { input })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('claude-code'),
    });
  const env = { AIRLOCK_HOME: world.path('~/file/inside') };
  expect(await world.airlock(['hook', 'claude-code'], { input: '{}', env })).toMatchObject({
    status: 2,
    stdout: '',
  });
});

test('a broken policy denies everything at first, and later leaves the last good one in force', async () => {
  const world = useWorld({ 'a.txt': '', '~/../state/policy.yaml': 'version: 1\nrules: [' });
  await govern(world);
  expect(await readFile(world)).toMatchObject(denial(/policy\.yaml/));

  rmSync(join(world.airlockHome, 'policy.yaml'));
  await govern(world, {
    defaults: { read: 'allow' },
    rules: [{ name: 'private', effect: 'deny', read: 'b.txt' }],
  });
  expect(await readFile(world)).toMatchObject({ decision: 'allow' });
  world.write({ [POLICY]: 'version: 1\nrules: [' });
  expect(await readFile(world)).toMatchObject({ decision: 'allow' });
  expect(await readFile(world, 'b.txt')).toMatchObject(denial(/private/));
  expect(await world.airlock(['doctor'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('policy.yaml:2'),
  });
});

test('the hook gives no opinion outside governed workspaces, and a session keeps its workspace', async () => {
  const world = await useGovernedWorld({ '.env': 'decoy', '~/other/a.txt': '' });
  const elsewhere = { cwd: world.path('~/other') };
  const secret = { file_path: world.path('.env') };
  for (const cwd of [elsewhere.cwd, world.home]) {
    const outsider = { cwd, session_id: 'other' };
    expect(await callTool(world, 'Read', { file_path: world.path('~/other/a.txt') }, outsider)).toEqual({});
    expect(await callTool(world, 'Read', secret, outsider)).toMatchObject({ decision: 'deny' });
  }
  await readFile(world);
  await world.airlock(['daemon', 'stop']);
  expect(await callTool(world, 'Read', { file_path: 'a.txt' }, elsewhere)).toMatchObject({
    decision: 'deny',
  });
});

test('an expired review denies, and its change can still be applied after a restart', async () => {
  const world = await useGovernedWorld(
    { 'a.txt': 'old' },
    { defaults: { write: 'ask' }, review: { timeout: '1s' } },
  );
  await useReviewer(world);
  expect(await callWrite(world, 'a.txt', 'new')).toMatchObject(denial(/expired/));
  expect(world.read('a.txt')).toBe('old');

  await world.airlock(['daemon', 'stop']);
  const [kept] = await world.airlockJson(['review', 'list', '--kept']);
  expect((await world.airlock(['review', 'approve', kept.id])).status).toBe(0);
  expect(world.read('a.txt')).toBe('new');
  expect(await world.airlockJson(['review', 'list', '--kept'])).toEqual([]);
});

test('daemons that start at once end as one, on a private socket, however long its path', async () => {
  const world = useWorld();
  const env = { AIRLOCK_HOME: join(world.base, 'deep'.repeat(30)) };
  onTestFinished(() => world.airlock(['daemon', 'stop'], { env }));
  const started = await Promise.all(
    Array.from({ length: 4 }, () => world.airlockJson(['daemon', 'start'], { env })),
  );
  expect(new Set(started.map(([{ pid }]) => pid)).size).toBe(1);
  expect(statSync(join(env.AIRLOCK_HOME, 'run')).mode & 0o777).toBe(0o700);
});

test("without the reviewer's credential nothing can be approved, and no tool can read it", async () => {
  const world = await useGovernedWorld({}, { rules: [{ name: 'all', effect: 'allow', read: '/' }] });
  await daemonPid(world);
  const run = join(world.airlockHome, 'run');
  const socket = new WebSocket('ws://airlock/rpc', {
    createConnection: () => connect(join(run, 'daemon.sock')),
    headers: { authorization: 'Bearer guess' },
  });
  expect((await once(socket, 'error'))[0].message).toContain('401');
  world.write({ way: { link: run } });
  for (const path of [join(run, 'reviewer'), 'way/reviewer'])
    expect(await readFile(world, path)).toMatchObject({ decision: 'deny' });
});

describe('on a full disk', () => {
  requires(needs.root(), needs.offline());

  test('calls are denied with the cause, nothing is lost, and all goes on once there is room', async () => {
    const world = useWorld({ 'a.txt': 'old' });
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', world.airlockHome]);
    onTestFinished(async () => {
      await world.airlock(['daemon', 'stop']);
      execFileSync('umount', ['-l', world.airlockHome]);
    });
    await govern(world);
    const reviewer = await useReviewer(world);
    const waiting = callWrite(world, 'a.txt', 'new');
    const review = await reviewer.next();
    const filler = join(world.airlockHome, 'filler');
    expect(() => writeFileSync(filler, Buffer.alloc(25 * 2 ** 20))).toThrow(/ENOSPC/);
    // The trace's last block still has some room.
    await expect.poll(() => readFile(world)).toMatchObject(denial(/disk is full/));
    // What is too little for a call may be enough for an answer, so the shortest events take the rest.
    for (const prompt of 'abcde') await sendPrompt(world, prompt).catch(() => {});

    await expect(reviewer.approve(review)).rejects.toThrow(/disk is full/);
    expect(await waiting).toMatchObject(denial(/disk is full/));
    expect(world.read('a.txt')).toBe('old');

    rmSync(filler);
    await reviewer.approve((await reviewer.list(true))[0]);
    expect(world.read('a.txt')).toBe('new');
    expect(await world.airlock(['trace', 'verify'])).toMatchObject({ status: 0 });
  });
});
