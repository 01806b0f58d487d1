// What traces, blame and replays make of the review at the end of a turn.
import { userInfo } from 'node:os';
import { expect, test } from 'vitest';
import { startStandIn, useCommittedWorld } from '../../support/drafts';
import { POLICY } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

requires(needs.bubblewrap(), needs.offline());

test('what a person accepts has their name, and a call whose changes they revert is undone', async () => {
  const world = await useCommittedWorld({ a: 'a\n', b: 'b\n', c: 'c\n' }, [], { write: 'allow' });
  const [reviewer, agent] = [await useReviewer(world), await startStandIn(world)];
  await agent.write('a', 'kept\n');
  await agent.write('b', 'reverted\n');
  await agent.run('echo more | tee -a a c');
  const stopped = agent.stop();
  await reviewer.approve(await reviewer.next(), { skip: ['b', 'c'] });
  await stopped;

  const calls = await world.airlockJson(['trace']);
  const results = async () => (await world.airlockJson(['trace'])).map(({ result }) => result);
  expect(await results()).toEqual(['executed', 'undone', 'executed', 'modified']);
  expect((await world.airlock(['trace'])).stdout).toMatch(/modified +review +the turn: a, b, c/);
  expect((await world.airlockJson(['trace', 'blame', 'a']))[0]).toMatchObject({
    call: calls[0].id,
    approval: 'accepted',
    approver: userInfo().username,
  });
  const asked = { folder: world.workspace, session: calls[0].session };
  const { files } = await reviewer.client.request('trace/touched', asked);
  expect(files.entries.map(({ name }) => name)).toEqual(['a', 'b', 'c']);

  await world.airlock(['rewind', calls[0].prompt]);
  expect(await results()).toEqual(['undone', 'undone', 'undone', 'modified']);
  await world.airlock(['undo']);
  expect(await results()).toEqual(['executed', 'undone', 'executed', 'modified']);

  await world.airlock(['redo', calls[1].id]);
  expect([world.read('b'), (await results())[1]]).toEqual(['reverted\n', 'executed']);

  const policy = JSON.parse(world.read(POLICY));
  world.write({
    [POLICY]: JSON.stringify({ ...policy, rules: [{ name: 'other', effect: 'deny', write: 'z' }] }),
  });
  expect(await world.airlockJson(['policy', 'replay'])).toEqual([]);
});
