import { expect, test, vi } from 'vitest';
import { gateAccess } from '../../server/gate/access';
import { Call } from '../../server/gate/call';
import { gateOwnEdit } from '../../server/gate/edit';
import { freeze } from '../../server/gate/freeze';
import { approval } from '../../server/protocol/reviews';
import { workspaceAt } from '../../server/workspace/workspace';
import { useWiring } from '../support/wiring';

const asking = { defaults: { read: 'ask', write: 'ask' } };
const read = (call) => gateAccess(call, { action: 'read', target: 'a' });
const write = (call) =>
  gateOwnEdit(call, {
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
