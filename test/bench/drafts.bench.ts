import { expect, test } from 'vitest';
import { useHookedWorld } from '../support/agents/hook-lines';
import { draftsOf, startDrafting, startStandIn } from '../support/drafts';
import { needs, requires } from '../support/machine';
import { expectRatio, fill, timeInTurns } from './measure';

requires(needs.bubblewrap());

test('a draft starts among 100,000 files', async () => {
  const worlds = [await useHookedWorld(['claude-code']), await useHookedWorld(['claude-code'])];
  fill(worlds[0].path('src'), 5000, 20);
  const start = (world) => async () =>
    expect(await world.airlock(['start', '--agent', 'claude-code', '--', 'true'])).toMatchObject({
      status: 0,
    });
  const [ours, theirs] = await timeInTurns(worlds.map(start), { rounds: 15 });
  expectRatio('Starting a draft among 100,000 files, against none', { ours, theirs, atMost: 2 });
});

test('a call in a draft of 1,000 changed files', async () => {
  const useProject = () => useHookedWorld(['claude-code'], {}, [], { write: 'allow' });
  const worlds = [await useProject(), await useProject()];
  for (const world of worlds) fill(world.path('src'), 50, 20);
  const agents = [await startDrafting(worlds[0]), await startStandIn(worlds[1])];
  for (const agent of agents) await agent.run('find src -type f | xargs sed -i s/exports/module.exports/');
  expect((await draftsOf(worlds[0]))[0].files).toHaveLength(1000);

  let count = 0;
  const calls = {
    'A command': (agent) => agent.run('true'),
    'A command that writes': (agent) => agent.run(`echo ${count++} > written`),
    'An edit': (agent) => agent.write('edited', `${count++}\n`),
  };
  for (const [name, call] of Object.entries(calls)) {
    const take = (agent) => async () => expect(await call(agent)).toMatchObject({ status: 0 });
    const [ours, theirs] = await timeInTurns(agents.map(take));
    expectRatio(`${name} in a draft of 1,000 files, against no draft`, { ours, theirs, atMost: 2 });
  }
});
