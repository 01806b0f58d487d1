// The review at the end of a turn whose edits have landed at once.
import { describe, expect, test } from 'vitest';
import { sendLine, useHookedWorld } from '../../support/agents/hook-lines';
import { filesOf, startStandIn, useCommittedWorld } from '../../support/drafts';
import { needs, requires } from '../../support/machine';
import { replacing, useReviewer } from '../../support/reviewer';

requires(needs.bubblewrap(), needs.offline());

const LINES = '1\n2\n3\n4\n5\n6\n7\n8\n9\n';
const FILES = { a: LINES, b: 'b\n', c: 'c\n', '.gitignore': 'dist\n' };
const LANDING = { write: 'allow' };

async function useTurn(rules = []) {
  const world = await useCommittedWorld(FILES, rules, LANDING);
  return { world, agent: await startStandIn(world) };
}

const leftToLookAt = async ({ client }, world) =>
  (await client.request('changes/list', { folder: world.workspace })).flatMap(filesOf);

describe.for(['staged', 'confined', 'checked'])('at level %s', (level) => {
  test('comments go back to the agent, and then one file is accepted, one is edited and one is reverted', async () => {
    const world = await useCommittedWorld(
      FILES,
      [
        { name: 'free', effect: 'allow', write: 'notes' },
        { name: 'runs', effect: 'allow', run: '*' },
      ],
      LANDING,
    );
    await world.stopDaemon();
    world.env.AIRLOCK_LEVEL = level;
    const [reviewer, agent] = [await useReviewer(world), await startStandIn(world)];
    await agent.write('b', 'written\n');
    await agent.run('sed -i s/1/one/ a; echo more >> c; echo n > notes; mkdir dist; echo built > dist/out');
    const stopped = agent.stop();
    const first = await reviewer.next();
    expect([filesOf(first), first.draft]).toEqual([['modify a', 'modify b', 'modify c'], undefined]);
    expect(first.turn).toMatchObject({
      prompts: ['Do the task'],
      closing: 'Done.',
      round: 1,
      commands: [{ status: 0 }],
    });
    expect(await world.airlock(['review', 'revise', first.id, '--comment', 'b:2=Say more'])).toMatchObject({
      status: 2,
      stderr: 'airlock: b has no line 2: it has 1 line.\n',
    });
    await world.airlock(['review', 'revise', first.id, '--comment', 'b:1=Say mended']);
    expect(await stopped).toContain('b:1 (`written`): Say mended');

    await agent.write('b', 'mended\n');
    const stoppedAgain = agent.stop();
    const second = await reviewer.next();
    expect(second.files.map(({ sinceLastRound }) => sinceLastRound)).toEqual(['same', 'changed', 'same']);
    world.sh('sed -i s/9/mine/ a');
    await reviewer.approve(second, { ...replacing('c', 'typed\n'), skip: ['a'] });
    expect(await stoppedAgain).toBe('');
    expect(['a', 'b', 'c'].map(world.read)).toEqual([LINES.replace('9', 'mine'), 'mended\n', 'typed\n']);
    expect(await leftToLookAt(reviewer, world)).toEqual(['create dist/out', 'create notes']);
    expect((await agent.run('true')).told).toMatch(/modified your change to c[^]*reverted your changes to a/);
    expect(await agent.stop()).toBe('');
    expect((await world.airlock(['trace', 'verify'])).status).toBe(0);
  });
});

test('with nobody there the turn ends, the next turn joins its review, and a denial reverts both and can be undone', async () => {
  const { world, agent } = await useTurn();
  await agent.write('b', 'first\n');
  expect(await agent.stop()).toContain('these edits have landed');
  await agent.prompt('And more');
  await agent.run('rm c; echo new > d');
  await agent.stop();
  await agent.conversation.send('SessionEnd', { reason: 'other' });
  const reviewer = await useReviewer(world);
  const reviews = await reviewer.list();
  expect(reviews.map(filesOf)).toEqual([['create d', 'delete c', 'modify b']]);
  expect(reviews[0].turn.prompts).toEqual(['Do the task', 'And more']);
  await reviewer.deny(reviews[0]);
  await expect.poll(() => world.git('status', '--short'), { timeout: 20_000 }).toBe('');
  await world.airlock(['redo']);
  expect(world.git('status', '--short')).toBe(' M b\n D c\n?? d\n');
});

test('the review follows what is accepted in the Changes view, and the agent goes on when nothing is left', async () => {
  const { world, agent } = await useTurn();
  const reviewer = await useReviewer(world);
  await agent.run('echo more | tee -a b c');
  const stopped = agent.stop();
  const { session } = await reviewer.next();
  await reviewer.client.request('changes/keep', { folder: world.workspace, session, paths: ['b'] });
  expect((await reviewer.list()).map(filesOf)).toEqual([['modify c']]);
  await reviewer.client.request('changes/revert', { folder: world.workspace, session, paths: ['c'] });
  expect([await stopped, await reviewer.list()]).toEqual(['', []]);
});

test('comments are not lost in a hook that the agent has left running after Esc', async () => {
  const { world, agent } = await useTurn();
  const reviewer = await useReviewer(world);
  const sendBack = async (reason) =>
    world.airlock(['review', 'revise', (await reviewer.next()).id, '--reason', reason]);
  await agent.write('b', 'first\n');
  const ignored = agent.stop();
  await sendBack('Once more');
  await ignored;
  expect((await agent.prompt('Another hook blocks this')).told).toContain('Once more');
  expect((await agent.prompt('Go on')).told).toContain('Once more');
  expect((await agent.run('true')).told).not.toContain('Once more');

  const outdated = agent.stop();
  await reviewer.next();
  await agent.prompt('Another thing');
  expect(await outdated).not.toContain('sent your changes back');
  expect((await agent.run('true')).told).not.toContain('Once more');
});

test("a checkout is no edit, and a push's review names the files that nobody has looked at", async () => {
  const { world, agent } = await useTurn();
  world.sh('git switch -qc other; echo other > a; git commit -qam Other; git switch -q main');
  world.sh('git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git');
  const reviewer = await useReviewer(world);
  await agent.run('git switch -q other');
  expect(await agent.stop()).toBe('');
  await agent.write('b', 'seen\n');
  const stopped = agent.stop();
  await reviewer.approve(await reviewer.next());
  await stopped;
  await agent.run('echo unseen > c; git commit -qam Both');
  const pushed = agent.run('git push -q origin other');
  const push = await reviewer.next();
  expect(push.warnings).toContain('It holds edits that nobody has reviewed, in c.');
  await reviewer.approve(push);
  expect(await pushed).toMatchObject({ status: 0 });
});

test.for([
  {
    name: 'vscode',
    file: 'copilot',
    events: ['preToolUse', 'agentStop'],
    common: (world) => ({
      timestamp: '2026-01-01T00:00:00Z',
      session_id: 'chat',
      cwd: world.workspace,
      transcript_path: world.path('~/chat.jsonl'),
    }),
    write: (world) => ({
      hook_event_name: 'PreToolUse',
      tool_name: 'create_file',
      tool_input: { filePath: world.path('new'), content: 'x\n' },
    }),
    stop: { hook_event_name: 'Stop' },
    reply: (reason) => ({ hookSpecificOutput: { hookEventName: 'Stop', decision: 'block', reason } }),
  },
  {
    name: 'cursor',
    file: 'cursor',
    events: ['preToolUse', 'stop'],
    common: (world) => ({ cursor_version: '3', conversation_id: 'chat', workspace_roots: [world.workspace] }),
    write: (world) => ({
      hook_event_name: 'preToolUse',
      tool_name: 'Write',
      tool_input: { file_path: world.path('new'), content: 'x\n' },
    }),
    stop: { hook_event_name: 'stop', status: 'completed' },
    reply: (followup_message) => ({ followup_message }),
  },
])(
  '$name is sent back to work in the words of its contract',
  async ({ name, file, events, common, write, stop, reply }) => {
    const world = await useHookedWorld([name], {}, [], LANDING);
    const reviewer = await useReviewer(world);
    await sendLine(world, file, events[0], { ...common(world), ...write(world), tool_use_id: 'one' });
    world.write({ new: 'x\n' });
    const stopped = sendLine(world, file, events[1], { ...common(world), ...stop });
    await world.airlock(['review', 'revise', (await reviewer.next()).id, '--reason', 'Once more']);
    expect(await stopped).toEqual(reply(expect.stringContaining('Once more')));
  },
);

test('a denial brings back the files that folders have replaced, before it returns', async () => {
  const { world, agent } = await useTurn();
  await agent.run('rm b c; mkdir b; echo inner > b/index');
  await agent.run('mkdir c; echo other > c/index');
  await agent.stop();
  const reviewer = await useReviewer(world);
  const review = await reviewer.next();
  expect(filesOf(review)).toEqual(['create b/index', 'create c/index', 'modify b', 'modify c']);
  await reviewer.deny(review);
  expect(['b', 'c'].map(world.read)).toEqual(['b\n', 'c\n']);
});
