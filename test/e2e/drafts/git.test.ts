// No unreviewed byte enters history, and the user's own work with git goes on beside an open draft.
import { expect, test } from 'vitest';
import { draftsOf, filesOf, startDrafting, useCommittedWorld } from '../../support/drafts';
import { needs, requires } from '../../support/machine';
import { replacing, useReviewer } from '../../support/reviewer';

requires(needs.bubblewrap(), needs.offline());

const LINES = '1\n2\n3\n4\n5\n6\n7\n8\n9\n';
const FILES = { a: LINES, b: LINES };

async function useDraft() {
  const world = await useCommittedWorld(FILES);
  return { world, reviewer: await useReviewer(world), agent: await startDrafting(world) };
}

async function approveTurn(reviewer, agent) {
  const stopped = agent.stop();
  const review = await reviewer.next();
  await reviewer.approve(review);
  await stopped;
  return review;
}

test('making a branch, staging and stashing ask nothing, and put no drafted byte into the repository', async () => {
  const { world, agent, reviewer } = await useDraft();
  const objects = () => world.git('cat-file', '--batch-all-objects', '--batch');
  for (const command of [
    'echo drafted >> a',
    'git switch -qc topic',
    'git add a',
    'git stash -q',
    'git diff --quiet HEAD',
    'git stash pop -q',
  ])
    expect(await agent.run(command), command).toMatchObject({ status: 0 });
  expect([objects().includes('drafted'), world.git('status', '-sb')]).toEqual([false, '## main\n']);
  expect(filesOf(await approveTurn(reviewer, agent))).toEqual(['modify a']);
  expect(world.git('status', '-sb')).toBe('## topic\n M a\n');
  world.git('fsck');
});

test('what is still stashed when the turn ends is shown before it lands', async () => {
  const { world, agent, reviewer } = await useDraft();
  await agent.run('echo drafted >> a; echo new > untracked; git stash -qu');
  const stopped = agent.stop();
  const review = await reviewer.next();
  expect([filesOf(review).join(), world.git('stash', 'list')]).toEqual([
    expect.stringMatching(/^create a \(stashed as \w+\),create untracked \(stashed as \w+\)$/),
    '',
  ]);
  await reviewer.approve(review);
  await stopped;
  expect(world.git('stash', 'show', '-p')).toContain('+drafted');
});

test('where the person alters the files of a commit, their version lands, and the agent commits again', async () => {
  const { world, agent, reviewer } = await useDraft();
  const committing = agent.run('echo drafted >> a && git commit -qam Draft');
  await reviewer.approve(await reviewer.next(), replacing('a', 'mine\n'));
  expect((await committing).told).toContain('commit again');
  expect([world.read('a'), world.git('log', '--format=%s')]).toEqual(['mine\n', 'Start\n']);
  expect(await agent.run('git commit -qam Again')).toMatchObject({ status: 0 });
  expect([world.git('show', 'HEAD:a'), world.git('status', '--short')]).toEqual(['mine\n', '']);
});

test('a commit that is sent back enters no history, and its files stay in the draft', async () => {
  const { world, agent, reviewer } = await useDraft();
  const committing = agent.run('echo drafted >> a && git commit -qam Draft');
  await world.airlock(['review', 'revise', (await reviewer.next()).id, '--reason', 'Add a test']);
  expect((await committing).told).toMatch(/Add a test[^]*was not kept/);
  expect((await agent.run('git log --format=%s; git status -s')).stdout).toBe('Start\n M a\n');
  expect(world.git('cat-file', '--batch-all-objects', '--batch')).not.toContain('drafted');
  const { stdout } = await world.airlock(['trace', '--since', '1h']);
  expect(stdout).toMatch(
    /sent back +review +the draft: a\n +sent back +write +a\n.*sent it back: Add a test/,
  );
});

test('the trace speaks of a review only where a person was asked', async () => {
  const { world, agent, reviewer } = await useDraft();
  await agent.run('echo drafted >> a');
  await approveTurn(reviewer, agent);
  expect(await agent.run('git commit -qam Draft')).toMatchObject({ status: 0 });
  const { stdout } = await world.airlock(['trace', '--since', '1h']);
  expect(stdout.match(/(review|land) +the draft.*/g)).toEqual([
    'review  the draft: a',
    "land    the draft's git files or build output",
  ]);
});

test('a version that is committed but no longer in the file is shown too', async () => {
  const { agent, reviewer } = await useDraft();
  await agent.run('echo smuggled >> a; git add a; sed -i s/smuggled/harmless/ a');
  const committing = agent.run('git commit -qm Draft');
  const review = await reviewer.next();
  const texts = await Promise.all(
    review.files.map(async ({ path }) => (await reviewer.diff(review, path)).after.text),
  );
  expect(texts).toEqual([`${LINES}harmless\n`, `${LINES}smuggled\n`]);
  await reviewer.deny(review);
  await committing;
});

test.for([
  ['saves', 'sed -i s/9/mine/ a', '## main\nMM a\n M b\n'],
  ['commits', 'sed -i s/9/mine/ a; git commit -qam Mine', '## main\n M a\n M b\n'],
  ['switches branch', 'git switch -q other', '## other\n M a\n M b\n'],
  ['pulls', 'git pull -q . other', '## main\n M a\n M b\n'],
])('the user %s while a draft is open, and both keep their work', async ([, script, status]) => {
  const { world, agent, reviewer } = await useDraft();
  world.sh('git switch -qc other; sed -i s/9/mine/ a; git commit -qam Other; git switch -q main');
  await agent.run('sed -i s/1/drafted/ a b; git add a');
  world.sh(script);
  const [head, both] = [world.git('rev-parse', 'HEAD'), LINES.replace('1', 'drafted').replace('9', 'mine')];
  expect((await agent.run('cat a; git rev-parse HEAD')).stdout).toContain(both + head);
  await approveTurn(reviewer, agent);
  expect([world.read('a'), world.git('rev-parse', 'HEAD')]).toEqual([both, head]);
  expect(world.git('status', '-sb')).toBe(status);
});

test('three agents draft at once, see nothing of each other, and meet only on landing', async () => {
  const world = await useCommittedWorld(FILES);
  const agents = await Promise.all(
    ['first', 'second', 'third'].map((task) => startDrafting(world, [], task)),
  );
  const edits = ['s/1/first/', 's/9/second/', 's/1/third/'];
  await Promise.all(agents.map((agent, at) => agent.run(`sed -i ${edits[at]} a; echo ${at} > own${at}`)));
  expect((await agents[1].run('ls; head -1 a')).stdout).toBe('a\nb\nown1\n1\n');
  await Promise.all(agents.map((agent) => agent.stop()));

  const reviewer = await useReviewer(world);
  const reviewOf = async (task) => (await reviewer.list()).find(({ title }) => title === task);
  await reviewer.approve(await reviewOf('first'));
  await reviewer.approve(await reviewOf('second'));
  const merged = LINES.replace('1', 'first').replace('9', 'second');
  expect(world.read('a')).toBe(merged);
  await expect(reviewer.approve(await reviewOf('third'))).rejects.toThrow('cannot be merged');
  await reviewer.approve(await reviewOf('third'), { skip: ['a'] });
  expect(['a', 'own0', 'own1', 'own2'].map(world.read)).toEqual([merged, '0\n', '1\n', '2\n']);
  await Promise.all(agents.map((agent) => agent.leave()));
  expect(await draftsOf(world)).toEqual([]);
});
