import { expect, test, vi } from 'vitest';
import { admitAccess } from '../../../server/gate/kinds/access';
import { Call } from '../../../server/gate/call';
import { admitCommand } from '../../../server/gate/kinds/command';
import { admitOwnEdit } from '../../../server/gate/kinds/edit';
import { execute } from '../../../server/gate/run/execution';
import { freeze } from '../../../server/gate/controls/freeze';
import { approval } from '../../../server/protocol/reviews';
import { workspaceAt } from '../../../server/workspace/workspace';
import { isRunning } from '../../support/sessions';
import { useWiring } from '../../support/wiring';

const asking = { defaults: { read: 'ask', write: 'ask' } };
const read = (call) => admitAccess(call, { action: 'read', target: 'a' });
const write = (call) =>
  admitOwnEdit(call, {
    files: [{ path: `${call.root}/a`, action: 'write' }],
    propose: () => [Buffer.from('new')],
  });

test.each([
  ['a read', read],
  ['an edit', write],
])('a freeze overtakes the approval of %s while that is being recorded', async (_name, make) => {
  const { world, services, start } = useWiring(asking);
  const session = await start();
  const ruling = make(new Call(services, session, { tool: 'test', args: {}, cwd: world.workspace }));
  const waiting = () => services.reviews.list({ repositories: null });
  await expect.poll(waiting).toHaveLength(1);
  const approving = services.reviews.approve(approval.parse({ id: waiting()[0].id, revision: 1 }));
  await Promise.all([expect(approving).rejects.toThrow('frozen'), freeze(services, [session], 'of a test')]);
  expect([(await ruling).allowed, world.exists('a')]).toEqual([false, false]);
});

test("a subagent's review ends as it expires", async () => {
  const { world, services, start } = useWiring(asking);
  const subagent = { id: 'helper', kind: 'Explore' };
  const call = new Call(services, await start(), { tool: 'test', args: {}, cwd: world.workspace, subagent });
  call.subagent.delegation.expires = new Date(Date.now() + 500).toISOString();
  expect(await read(call)).toMatchObject({ reason: expect.stringContaining('subagent has expired') });
});

test("what a subagent left running ends as it expires, and its parent's processes go on", async () => {
  const { world, services, start } = useWiring({
    rules: [{ name: 'host', effect: 'allow', run: 'sleep', host: true }],
  });
  const session = await start();
  const launch = {
    env: world.env,
    terminal: null,
    umask: process.umask(),
    stopped() {},
    started: ({ stdout, stderr }) => [stdout.resume(), stderr.resume()],
  };
  async function run(text, subagent?) {
    const call = new Call(services, session, { tool: 'test', args: {}, cwd: world.workspace, subagent });
    if (subagent) call.subagent.delegation.expires = new Date(Date.now() + 2000).toISOString();
    return execute(await admitCommand(call, text), launch);
  }
  const parents = run('sleep 7101');
  expect((await run('sleep 7102', { id: 'helper', kind: 'Explore' })).notes.join()).toContain('expired');
  expect([isRunning('sleep 7101'), isRunning('sleep 7102')]).toEqual([true, false]);
  expect(await services.sessions.end(session, 'the test is over')).toEqual([]);
  await parents;
});

test('a teardown reports a placeholder that outlives its session', async () => {
  const session = await useWiring().start();
  const ending = session.dispose();
  session.placeholders.set('TOKEN', 'late');
  expect(await ending).toMatchObject({ problems: ['The secret TOKEN still has a placeholder.'] });
});

test('workspaces that nobody uses any more are no longer watched', async () => {
  const { world, wiring, services, start } = useWiring();
  await start();
  vi.spyOn(services.policies, 'watch').mockReturnValue();
  const unwatch = vi.spyOn(services.policies, 'unwatch');
  for (let tree = 0; tree < 40; tree++) {
    world.write({ [`../tree-${tree}/a`]: '' });
    wiring.watch(workspaceAt(world.path(`../tree-${tree}`)));
  }
  expect(unwatch).toHaveBeenCalledWith(world.path('../tree-0'));
  expect(unwatch).not.toHaveBeenCalledWith(world.workspace);
});

test("traces leave out a secret's new value as soon as its file changes", async () => {
  const secrets = [{ name: 'TOKEN', from: { file: '~/token' }, net: 'api.example.com' }];
  const { world, services } = useWiring({ secrets });
  for (const value of ['first decoy value', 'other decoy value']) {
    world.write({ '~/token': value });
    expect(await services.traces.redactor(world.workspace).text(`it is ${value}`)).not.toContain(value);
  }
});
