import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hookMessage } from '../../support/hooks';
import { giveDaemonItsOwnProcess, runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useSite } from '../../support/servers';
import { isRunning, useSessions } from '../../support/sessions';
import { airlockBin } from '../../support/world';

runInThisProcess();

const WAIT = { timeout: 30_000 };
const onHost = { name: 'host', effect: 'allow', run: 'sleep', host: true };
const folderOf = (world, { sandbox }) => join(world.airlockHome, 'sandboxes', sandbox);

describe('the end of a session', () => {
  requires(needs.offline(), needs.bubblewrap(), needs.program('curl'));

  test('a freeze halts everything, says what went out, and outlives the daemon', async () => {
    giveDaemonItsOwnProcess();
    const site = await useSite({ answer: (_seen, response) => response.write('open') });
    const rules = [
      onHost,
      { name: 'site', effect: 'allow', net: `localhost:${site.port}` },
      { name: 'careful', effect: 'ask', write: 'asked' },
    ];
    const world = await useSessions({ rules });
    const [session, other] = [await world.open(), await world.open()];
    const child = await world.open({ parent: session.session });
    const agent = world.conversation('one', session.ticket);
    await agent.tool('mcp__tracker__create', {});
    await world.ask('grant/make', {
      session: session.session,
      action: 'net',
      pattern: 'example.com',
      reason: 'test',
    });
    const running = [
      world.run(session, `echo x >late; curl -sN -d some-data http://localhost:${site.port}`),
      world.run(session, 'sleep 7001'),
      world.run(child, 'tail -f /dev/null 7002'),
    ];
    const waiting = agent.tool('Write', { file_path: world.path('asked'), content: 'x' });
    await world.reviewer().next();
    const alive = () => [
      site.requests.length === site.sockets.size && site.sockets.size > 0,
      isRunning('sleep 7001'),
      isRunning('tail -f /dev/null 7002'),
    ];
    await expect.poll(alive, WAIT).toEqual([true, true, true]);

    world.write({ saved: "the user's own" });
    const { stdout, status } = await world.airlock(['session', 'freeze', session.session]);
    expect([status, ...alive()]).toEqual([0, false, false, false]);
    expect(stdout).toMatch(
      /host +localhost: [1-9]\d* B sent\n +command +bash -c 'sleep 7001'\n +tool +tracker\/create: 1 call/,
    );
    expect(stdout).toContain(`airlock trace export --session ${child.session}`);
    expect(await waiting).toMatchObject({ decision: 'deny', told: expect.stringContaining('frozen') });
    for (const result of await Promise.all(running)) expect(result.stderr).toContain('frozen');
    expect([world.exists('late'), existsSync(folderOf(world, session))]).toEqual([false, false]);
    expect(world.exists('saved')).toBe(true);
    expect(world.events(session, 'answer')).toMatchObject([{ answer: 'denied' }]);
    expect(world.events(session, 'teardown')).toMatchObject([
      { problems: [], revoked: [expect.any(String)] },
    ]);
    expect((await world.list()).map(({ frozen }) => frozen !== null)).toEqual([true, false, true]);
    expect((await world.run(session, 'true')).status).toBe(77);
    await world.airlock(['pause', '--for', '1m']);
    expect(await agent.read('a')).toBe('deny');
    await world.airlock(['pause', '--end']);

    await world.crash();
    const later = [
      world.conversation('one'),
      world.conversation('cleared', session.ticket),
      world.conversation('two', child.ticket),
    ];
    for (const one of later)
      expect((await one.tool('Read', { file_path: world.path('a') })).told).toContain('frozen');
    expect(await world.conversation('three', other.ticket).read('a')).toBe('allow');
    const folder = world.workspace;
    const always = await world.ask('grant/always', {
      folder,
      action: 'run',
      pattern: 'make',
      reason: 'test',
    });
    await world.ask('grant/lunch', { folder, lasts: 60_000 });
    await world.ask('pause/start', { folder, lasts: 60_000 });
    const all = await world.airlock(['session', 'freeze', '--all']);
    expect([all.status, all.stdout.match(/^Frozen|grant-\w+/gm)]).toEqual([0, ['Frozen', always.id]]);
    expect(await world.ask('workspace/status', { folder })).toMatchObject({ paused: null, lunch: null });
    expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
  });

  test('a rule freezes the session that tries a file, a change or a connection', async () => {
    const rules = [
      { name: 'plain', effect: 'deny', read: 'vault', risk: 'high' },
      { name: 'vault', effect: 'deny', read: 'vault', freeze: true },
      { name: 'release', effect: 'deny', write: '*.lock', freeze: true },
      { name: 'drop', effect: 'deny', net: 'drop.test', freeze: true },
    ];
    const files = { 'write.sh': 'echo x >a.lock', 'send.sh': 'curl -s http://drop.test; sleep 7003' };
    const world = await useSessions({ rules }, files);
    const agent = world.conversation('one');
    expect([await agent.read('a'), await agent.read('vault/key'), await agent.read('a')]).toEqual([
      'allow',
      'deny',
      'deny',
    ]);
    const sessions = [await world.open(), await world.open()];
    await Promise.all(Object.keys(files).map((script, index) => world.run(sessions[index], `sh ${script}`)));
    expect((await world.list()).map(({ frozen }) => /rule (\w+)/.exec(frozen)?.[1])).toEqual([
      'vault',
      'release',
      'drop',
    ]);
  });

  test('a session is torn down when it expires, and when its agent is killed', async () => {
    const world = await useSessions();
    const brief = await world.open({ lasts: 300 });
    const message = JSON.stringify(hookMessage(world, 'Bash', { command: 'sleep 7004 >/dev/null 2>&1 &' }));
    const agent = world.start(process.execPath, [
      '-e',
      `const { execFileSync: run } = require('child_process');
      const reply = run(process.execPath, [process.argv[1], 'hook', 'claude-code'], { input: process.argv[2] });
      run('bash', ['-c', JSON.parse(reply).hookSpecificOutput.updatedInput.command]);
      console.log('ready');
      setInterval(() => {}, 1000);`,
      airlockBin,
      message,
    ]);
    await expect.poll(() => agent.output.stdout, WAIT).toContain('ready');
    await expect.poll(() => world.events(brief, 'teardown'), WAIT).toMatchObject([{ reason: 'it expired' }]);
    expect((await world.conversation('late', brief.ticket).tool('Read', { file_path: 'a' })).told).toContain(
      'expired',
    );

    const [session] = await world.list();
    // This process supplies the same id for its conversation, and must not get into that session.
    const input = JSON.stringify(hookMessage(world, 'Read', { file_path: 'a' }));
    await world.airlock(['hook', 'claude-code'], { input });
    const sandboxes = (await world.list()).map(({ sandbox }) => sandbox);
    expect(sandboxes).toEqual([session.sandbox, expect.not.stringContaining(session.sandbox)]);
    expect(isRunning('sleep 7004')).toBe(true);
    agent.child.kill('SIGKILL');
    await expect
      .poll(() => world.events(session, 'teardown'), WAIT)
      .toMatchObject([{ reason: 'its agent is gone', problems: [] }]);
    expect([isRunning('sleep 7004'), existsSync(folderOf(world, session))]).toEqual([false, false]);
  });

  test("a daemon's death ends its processes, the next one records that, and a conversation keeps its labels", async () => {
    giveDaemonItsOwnProcess();
    const rules = [onHost, { name: 'mark', read: 'web', label: 'untrusted' }];
    const world = await useSessions({ rules });
    await world.conversation('one').read('web');
    const [session] = await world.list();
    await world.ask('grant/make', {
      session: session.session,
      action: 'net',
      pattern: 'example.com',
      reason: 'test',
    });
    for (const script of ['sleep 7005', 'tail -f /dev/null 7006']) world.launch(session, script);
    const alive = () => [isRunning('sleep 7005'), isRunning('tail -f /dev/null 7006')];
    await expect.poll(alive, WAIT).toEqual([true, true]);

    await world.crash();
    expect(alive()).toEqual([false, false]);
    expect(world.events(session, 'teardown')).toMatchObject([{ reason: 'its daemon died', problems: [] }]);
    expect(await world.conversation('one').read('a')).toBe('allow');
    const resumed = await world.list();
    expect(resumed).toMatchObject([{ conversation: session.conversation, labels: ['untrusted'] }]);
    for (const { sandbox } of resumed) expect(sandbox).not.toBe(session.sandbox);
    expect(await world.ask('grant/list', { folder: world.workspace })).toEqual([]);
  });

  test('a shared sandbox keeps one scope, and goes with its last session', async () => {
    const site = await useSite();
    const world = await useSessions({
      rules: [{ name: 'site', effect: 'allow', net: `localhost:${site.port}` }],
    });
    const first = await world.open();
    await expect(world.open({ share: first.session, scope: { read: ['src'] } })).rejects.toThrow(
      'another scope',
    );
    const second = await world.open({ share: first.session });
    const fetch = `curl -s http://localhost:${site.port}`;
    expect(
      (await world.run(first, `echo note >/tmp/note; sleep 7007 >/dev/null 2>&1 & ${fetch}`)).stdout,
    ).toBe('hello');
    expect(await world.ask('session/end', { session: first.session })).toEqual([]);
    await expect.poll(() => isRunning('sleep 7007'), WAIT).toBe(false);
    expect((await world.run(second, `cat /tmp/note; ${fetch}`)).stdout).toBe('note\nhello');
    expect(await world.ask('session/end', { session: second.session })).toEqual([]);
    expect(existsSync(folderOf(world, first))).toBe(false);
  });

  test("twenty sessions at once never see each other's files, grants, reviews or connections", async () => {
    const [order] = fc.sample(fc.shuffledSubarray([...Array(20).keys()], { minLength: 20 }), {
      seed: 8,
      numRuns: 1,
    });
    const sites = await Promise.all(order.map(() => useSite()));
    const world = await useSessions({ defaults: { write: 'ask' } });
    const sessions = await Promise.all(order.map(() => world.open()));
    const urls = (index) =>
      [index, order[index], (index + 1) % 20].map((one) => `http://127.0.0.1:${sites[one].port}/${index}`);
    const results = order.map(async (index) => {
      const { session } = sessions[index];
      await world.ask('grant/make', {
        session,
        action: 'net',
        pattern: `127.0.0.1:${sites[index].port}`,
        reason: 'test',
      });
      const script = `touch /tmp/mine-${index} ~/mine-${index} mine-${index}
        for url in ${[...new Set(urls(index))].join(' ')}; do curl -sSf $url; done; echo
        read -r go; ls /tmp ~ . | grep mine-`;
      return Object.assign(world.launch(sessions[index], script, { input: null }), { index });
    });
    const commands = await Promise.all(results);
    await expect
      .poll(() => commands.every(({ output }) => output.stdout.includes('\n')), { timeout: 90_000 })
      .toBe(true);
    for (const { child } of commands) child.stdin.end('\n');

    await world.reviewer().next(20);
    const isApproved = (index) => order[index] % 2 === 0;
    for (const review of await world.reviewer().list()) {
      const index = sessions.findIndex(({ session }) => session === review.session);
      expect(review.files.map(({ path }) => path)).toEqual([`mine-${index}`]);
      await world.reviewer()[isApproved(index) ? 'approve' : 'deny'](review);
    }
    for (const { index, done } of commands) {
      const stdout = `hello\n${`mine-${index}\n`.repeat(3)}`;
      const result = await done;
      expect(result, result.stderr).toMatchObject({ stdout, status: isApproved(index) ? 0 : 77 });
      expect(world.exists(`mine-${index}`)).toBe(isApproved(index));
      expect(sites[index].requests.map(({ url }) => url)).toEqual([`/${index}`]);
    }
    const frozen = await world.ask('session/freeze', { all: true });
    expect(frozen.flatMap(({ problems }) => problems)).toEqual([]);
    expect(readdirSync(join(world.airlockHome, 'sandboxes'))).toEqual([]);
  });

  describe('where something cannot be removed', () => {
    requires(needs.root());

    test('the teardown fails, and that is an alert', async () => {
      const world = await useSessions();
      const session = await world.open();
      const place = join(folderOf(world, session), 'tmp', 'mounted');
      mkdirSync(place, { recursive: true });
      execFileSync('mount', ['-t', 'tmpfs', 'none', place]);
      onTestFinished(() => void execFileSync('umount', [place]));
      const { status, stderr } = await world.airlock(['session', 'end', session.session]);
      expect([status, stderr]).toEqual([1, expect.stringMatching(/still mounted.*Temporary files remain/s)]);
      await expect.poll(() => world.events(session, 'alert')).toMatchObject([{ kind: 'failed-teardown' }]);
    });
  });
});
