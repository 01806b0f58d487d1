// What happens between a decision and its effect, and news that an agent has yet to hear.
import { describe, expect, it, vi } from 'vitest';
import { Call } from '../../../server/gate/call';
import { freeze } from '../../../server/gate/controls/freeze';
import { Landing } from '../../../server/gate/changes/landing';
import { fileEntry } from '../../../server/workspace/files/entries';
import { callTool, useGovernedWorld } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { installNotesServer, useMcp, useMcpWorld } from '../../support/mcp';
import { useReviewer } from '../../support/reviewer';
import { useSessions } from '../../support/sessions';
import { useWiring } from '../../support/wiring';

requires(needs.bubblewrap());

it('a command does not start once the grant that admitted it is revoked', async () => {
  const world = await useSessions({ rules: [{ name: 'careful', effect: 'ask', run: 'touch' }] });
  const agent = world.conversation('one');
  await agent.read('a.txt');
  const [{ session }] = await world.list();
  const { id } = await world.ask('grant/make', { session, action: 'run', pattern: 'touch', reason: 'test' });
  const { input } = await agent.tool('Bash', { command: 'touch made' });
  await world.ask('grant/revoke', { id });
  expect(await world.start('bash', ['-c', input.command]).done).toMatchObject({
    status: 77,
    stderr: expect.stringContaining('Send it again'),
  });
  expect(world.exists('made')).toBe(false);
});

describe('changes that the gate is about to land', () => {
  async function setUp(policy) {
    const { world, services, start } = useWiring(policy);
    const session = await start();
    const call = new Call(services, session, { tool: 'run', args: {}, cwd: world.workspace });
    const changes = [{ path: world.path('a.txt'), before: null, after: fileEntry(Buffer.from('a'), 0o644) }];
    const result = { status: 0, changes, landed: false, stale: [], refused: [], notes: [] };
    const command = { ...result, text: 'make', started: Date.now(), connections: [] };
    const kept = () => services.reviews.list({ repositories: null }).filter((one) => one.kept);
    return { world, services, session, call, command, kept };
  }

  it.each(['freeze', 'revocation'])('do not land after a %s, and are kept', async (event) => {
    const { world, services, session, call, command, kept } = await setUp({ defaults: { write: 'ask' } });
    session.grant({ id: 'grant', action: 'write', pattern: 'a.txt', holder: null, expires: null });
    const meanwhile = () =>
      event === 'freeze' ? freeze(services, [session], 'test') : session.revoke('grant');
    // The gate awaits this once it has judged the changes.
    // oxlint-disable-next-line unicorn/no-thenable
    const movable = { then: (goOn) => Promise.resolve(meanwhile()).then(goOn) };
    const landing = await Landing.of(call, { ...command, movable });
    await landing.admitAll();
    expect([world.exists('a.txt'), kept().length]).toEqual([false, 1]);
    expect(landing.notes).toEqual([expect.stringContaining('no longer allowed')]);
  });

  it('stay on disk, though denied, where no copy of them can be kept', async () => {
    const { world, services, call, command } = await setUp({ defaults: { write: 'deny' } });
    world.write({ 'a.txt': 'a', 'large.bin': 'large', '../copy': 'large' });
    const after = { type: 'file', mode: 0o644, size: 5, content: { path: world.path('../copy') } };
    const changes = [...command.changes, { path: world.path('large.bin'), before: null, after }];
    vi.spyOn(services.history, 'shelve').mockRejectedValue(new Error('the store is full'));
    const landing = await Landing.of(call, { ...command, changes, landed: true });
    await landing.admitAll();
    expect([world.exists('a.txt'), world.exists('large.bin')]).toEqual([false, true]);
  });
});

it('an agent hears of a late denial though Airlock is paused by then', async () => {
  const world = await useGovernedWorld({ 'a.txt': '1' });
  const reviewer = await useReviewer(world);
  const { input } = await callTool(world, 'Bash', { command: 'echo 2 > a.txt' });
  const { child, done } = world.start('bash', ['-c', input.command], { detached: true });
  const review = await reviewer.next();
  process.kill(-child.pid, 'SIGKILL');
  await done;
  await reviewer.deny(review, 'not that');
  await reviewer.client.request('pause/start', { folder: world.workspace, lasts: 60_000 });
  expect((await callTool(world, 'Read', { file_path: world.path('a.txt') })).told).toMatch(
    /earlier command[^]*not that/,
  );
});

it("a wrapped server's client hears the news in a call that is denied", async () => {
  const world = useMcpWorld({ 'notes.txt': '' }, 'defaults: { tool: ask }');
  const reviewer = await useReviewer(world);
  const { call } = await useMcp(world, ['--name', 'notes', '--', ...installNotesServer(world)]);
  const first = call('add', { text: 'x' });
  await reviewer.approve(await reviewer.next());
  await reviewer.deny(await reviewer.next());
  await first;
  await reviewer.approve((await reviewer.list(true))[0]);

  const second = call('add', { text: 'y' });
  await reviewer.deny(await reviewer.next());
  expect(await second).toMatchObject({ isError: true, text: expect.stringContaining('has now applied') });
});
