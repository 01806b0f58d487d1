import { expect, test } from 'vitest';
import { hookLine, hookMessage, sendHook } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { installNotesServer, useMcp } from '../../support/mcp';
import { useSessions } from '../../support/sessions';

runInThisProcess();

requires(needs.bubblewrap());

const failing = (text) => ({ isError: true, text: expect.stringContaining(text) });
const notes = (world) => ['--name', 'notes', '--', ...installNotesServer(world)];

test("a call that a hook leaves to the relay is held by its agent's scope and labels", async () => {
  const rules = [
    { name: 'mark', tool: 'notes/count', label: 'seen' },
    { name: 'careful', effect: 'deny', tool: 'notes/length', when: { labels: ['seen'] } },
    { name: 'careful-too', effect: 'deny', write: 'src/late.txt', when: { labels: ['seen'] } },
  ];
  const world = await useSessions({ rules }, { 'src/a.txt': 'a', 'top.txt': 'outside' });
  const { ticket } = await world.open({ scope: { write: ['src'], tool: ['notes/*'] } });
  const agent = world.conversation('one', ticket);
  // These hooks come from no process that Airlock can tell, so the connections must name their agent.
  const named = ['--agent', 'claude-code'];
  const clients = {
    notes: await useMcp(world, [...named, ...notes(world)]),
    airlock: await useMcp(world, named),
  };
  async function call(server, tool, input = {}) {
    expect((await agent.tool(`mcp__${server}__${tool}`, input)).decision).toBe('allow');
    return clients[server].call(tool, input);
  }

  expect(await call('airlock', 'read', { path: 'top.txt' })).toMatchObject(failing('outside the scope'));
  expect((await clients.airlock.call('read', { path: 'top.txt' })).isError).toBe(false);
  expect(await call('notes', 'add', { text: 'x' })).toMatchObject(failing('outside the scope'));
  expect(world.exists('notes.txt')).toBe(false);

  expect((await call('notes', 'length', { text: 'x' })).text).toBe('x has 1');
  await call('notes', 'count');
  expect(await call('notes', 'length', { text: 'x' })).toMatchObject(failing('careful'));
  expect(await agent.write('src/late.txt')).toBe('deny');
});

test('a hook judges a server that only another run of its agent has wrapped', async () => {
  const world = await useSessions({ defaults: { tool: 'deny' } });
  expect(await world.airlock(['init', '--yes', '--agent', 'claude-code'])).toMatchObject({ status: 0 });
  await useMcp(world, notes(world));
  const message = (session_id) => hookMessage(world, 'mcp__notes__count', {}, { session_id });
  expect((await sendHook(world, message('own'))).decision).toBe('allow');

  // It stays, as an agent does, until its input ends.
  const other = `const [line, input] = process.argv.slice(1);
    const { stdout, stderr } = require('child_process').spawnSync('sh', ['-c', line], { input });
    console.log(stdout + stderr, 'done');
    process.stdin.resume();`;
  const args = ['-e', other, hookLine(world), JSON.stringify(message('other'))];
  const { output } = world.start(process.execPath, args, { input: null });
  await expect.poll(() => output.stdout).toContain('done');
  expect(output.stdout).toContain('Airlock denied');
});

test('a frozen connection stays frozen when its client starts it again', async () => {
  const world = await useSessions({}, { 'a.txt': 'a' });
  const [first, second] = [await useMcp(world), await useMcp(world)];
  const sessions = await world.list();
  expect(sessions).toHaveLength(2);
  expect(await world.airlock(['session', 'freeze', sessions[1].session])).toMatchObject({ status: 0 });
  await Promise.all([first.client.close(), second.client.close()]);
  await expect.poll(world.list).toEqual([]);
  expect(await (await useMcp(world)).call('read', { path: 'a.txt' })).toMatchObject(failing('frozen'));

  const wrapped = await useMcp(world, notes(world));
  expect((await wrapped.call('count')).text).toBe('1');
  await world.airlock(['session', 'freeze', (await world.list())[0].session]);
  await expect(useMcp(world, notes(world))).rejects.toThrow('frozen');
});
