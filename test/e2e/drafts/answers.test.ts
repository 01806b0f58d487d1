// What each answer to a draft's review does, and the commands that look at a draft.
import { expect, test } from 'vitest';
import { draftsOf, filesOf, startDrafting, useCommittedWorld } from '../../support/drafts';
import { needs, requires } from '../../support/machine';
import { replacing, useReviewer } from '../../support/reviewer';

requires(needs.bubblewrap(), needs.offline());

const FILES = { a: 'a\n', b: 'b\n', c: 'c\n', '.gitignore': 'dist\n' };

test('the person lands their own version of one file and leaves out another, and the agent hears of both', async () => {
  const world = await useCommittedWorld(FILES);
  const [reviewer, agent] = [await useReviewer(world), await startDrafting(world)];
  await agent.run('for f in a b c; do echo drafted >> $f; done; mkdir dist; cat a > dist/a');
  const stopped = agent.stop();
  await reviewer.approve(await reviewer.next(), { ...replacing('a', 'mine\n'), skip: ['b'] });
  await stopped;
  expect([...['a', 'b', 'c'].map(world.read), world.exists('dist/a')]).toEqual([
    'mine\n',
    'b\n',
    'c\ndrafted\n',
    false,
  ]);
  expect((await reviewer.list(true)).map(filesOf)).toEqual([['modify b']]);
  const { stdout, told } = await agent.run('cat a b');
  expect(stdout).toContain('mine\nb\n');
  expect(told).toMatch(/modified your change to a[^]*b did not land/);
  await world.airlock(['undo']);
  expect(world.git('status', '--short')).toBe('');
});

test('a terminal shows what ran, without calling a hidden failure a pass, and the trace stays readable', async () => {
  const world = await useCommittedWorld(FILES);
  expect(await world.airlock(['draft', 'list'])).toMatchObject({
    stdout: '',
    stderr: 'There are no drafts.\n',
  });
  const [reviewer, agent] = [await useReviewer(world), await startDrafting(world)];
  await agent.run('echo drafted > a');
  await agent.run('false | cat');
  const stopped = agent.stop();
  const review = await reviewer.next();
  expect((await world.airlock(['review', 'show', review.id])).stdout).toContain(
    '  ran       passed: echo drafted > a\n          | last part passed: false | cat\n',
  );
  await reviewer.approve(review);
  await stopped;
  await world.airlock([
    'run',
    '--',
    'git',
    '-c',
    'user.name=A',
    '-c',
    'user.email=a@example.com',
    'commit',
    '-am',
    'Draft',
  ]);
  const { stdout } = await world.airlock(['trace', '--since', '1h']);
  expect(stdout).toMatch(/write +\d+ of git's own files/);
  expect(stdout).not.toContain('.git/objects');
  expect((await world.airlock(['daemon', 'stop'])).stdout).toBe('Stopped\n');
  expect((await world.airlock(['daemon', 'stop'])).stdout).toBe('Not running\n');
});

test('a line that edits and then tests is not taken for no command at all', async () => {
  const world = await useCommittedWorld(FILES);
  const agent = await startDrafting(world);
  async function shownAtEnd() {
    await agent.stop();
    const [{ id }] = await world.airlockJson(['review', 'list']);
    return (await world.airlock(['review', 'show', id])).stdout;
  }
  await agent.run('sed -i s/a/z/ a && grep z a');
  expect(await shownAtEnd()).toContain('The last edit was made by the last command, which passed.');
  await agent.write('b', 'later\n');
  expect(await shownAtEnd()).toContain('No command ran after the last edit.');
});

test('a denied draft is shelved, from where it can still land', async () => {
  const world = await useCommittedWorld(FILES);
  const [reviewer, agent] = [await useReviewer(world), await startDrafting(world)];
  await agent.write('a', 'drafted\n');
  const stopped = agent.stop();
  await reviewer.deny(await reviewer.next(), 'Not like this');
  await stopped;
  expect(await agent.run('cat a')).toMatchObject({
    stdout: expect.stringMatching(/^a$/m),
    told: expect.stringContaining('Not like this'),
  });
  await reviewer.approve((await reviewer.list(true))[0]);
  expect(world.read('a')).toBe('drafted\n');
});

test('with no reviewer the turn ends, and the draft can be shown, exported, tried, continued and discarded', async () => {
  const world = await useCommittedWorld(FILES);
  const first = await startDrafting(world);
  await first.run(
    `mv a 'a é'; chmod +x b; rm c; printf '\\0\\1' > binary; ln -s b link; printf 'x\\r\\ny' > crlf`,
  );
  expect(await first.stop()).toContain('nothing has landed');
  const [{ id }] = await draftsOf(world);
  expect((await first.leave()).stderr).toContain(`airlock start --draft ${id}`);
  await world.stopDaemon();

  expect((await world.airlock(['draft', 'show', id])).stdout).toMatch(/Do the task[^]*binary/);
  const tried = await world.airlock(['draft', 'shell', id], { input: 'cat link; test -e c || echo gone' });
  expect(tried.stdout).toBe('b\ngone\n');
  world.write({ '~/patch': (await world.airlock(['draft', 'export', id])).stdout });
  world.sh('git clone -q . ~/copy; cd ~/copy; git apply ~/patch');
  const describe = 'ls; cat link crlf; od binary; test -x b';
  const second = await startDrafting(world, ['--draft', id]);
  expect((await second.run(describe)).stdout).toBe(world.sh(describe, world.path('~/copy')));
  await second.leave();

  expect(await world.airlock(['draft', 'discard', id])).toMatchObject({ status: 0 });
  expect([await draftsOf(world), world.git('status', '--short')]).toEqual([[], '']);
});

test('a review that is opened early lands what it showed, and later work stays in the draft', async () => {
  const world = await useCommittedWorld(FILES);
  const [reviewer, agent] = [await useReviewer(world), await startDrafting(world)];
  await agent.write('a', 'seen\n');
  await world.airlock(['draft', 'review', (await draftsOf(world))[0].id]);
  const early = await reviewer.next();
  await agent.run('echo unseen >> a; echo unseen >> b');
  await reviewer.approve(early);
  expect(['a', 'b'].map(world.read)).toEqual(['seen\n', 'b\n']);
  const stopped = agent.stop();
  const rest = await reviewer.next();
  expect((await reviewer.diff(rest, 'a')).before.text).toBe('seen\n');
  await reviewer.approve(rest);
  await stopped;
  expect(['a', 'b'].map(world.read)).toEqual(['seen\nunseen\n', 'b\nunseen\n']);
});

test('a write that stops half way leaves what the draft had', async () => {
  const world = await useCommittedWorld(FILES);
  const agent = await startDrafting(world);
  await agent.write('a', 'whole\n');
  const tool_input = { file_path: world.path('a'), content: 'another\n' };
  const call = { tool_name: 'Write', tool_use_id: 'half', tool_input };
  await agent.conversation.send('PreToolUse', call);
  await agent.own(`printf ano > ${world.path('a')}`);
  await agent.conversation.send('PostToolUseFailure', { ...call, error: 'ENOSPC' });
  expect((await agent.run('cat a')).stdout).toBe('whole\n');
  expect((await agent.own(`cat ${world.path('a')}`)).stdout).toBe('whole\n');
});

test('a denied write is refused at once, a critical one asks at once, and a command on the host waits for the review', async () => {
  const world = await useCommittedWorld(FILES, [
    { name: 'locked', effect: 'deny', write: 'b' },
    { name: 'grave', effect: 'ask', risk: 'critical', write: 'c' },
    { name: 'outside', effect: 'allow', run: 'cksum *', host: true },
  ]);
  const [reviewer, agent] = [await useReviewer(world), await startDrafting(world)];
  expect(await agent.write('b', 'x\n')).toMatchObject({ status: 126 });
  expect((await agent.run('name=b; echo x >> $name; echo drafted > a')).told).toContain('locked');
  const critical = agent.run('echo x >> c');
  const question = await reviewer.next();
  expect([filesOf(question), question.draft]).toEqual([['modify c'], undefined]);
  await reviewer.deny(question);
  await critical;
  expect((await agent.run('cat a b c')).stdout).toContain('drafted\nb\nc\n');

  const onHost = agent.run('cksum a');
  const review = await reviewer.next();
  expect([filesOf(review), world.read('a')]).toEqual([['modify a'], 'a\n']);
  await reviewer.approve(review);
  expect((await onHost).stdout).toBe(world.sh('echo drafted | cksum').replace('\n', ' a\n'));
});

test('what is staged and in no file is shown, and what is staged after a review has opened waits for the next', async () => {
  const world = await useCommittedWorld(FILES);
  const [reviewer, agent] = [await useReviewer(world), await startDrafting(world)];
  await agent.run('echo seen >> a; git add a');
  await world.airlock(['draft', 'review', (await draftsOf(world))[0].id]);
  const early = await reviewer.next();
  expect(filesOf(early)).toEqual(['modify a']);
  await agent.run('echo unseen >> b; git add b; echo b > b');
  await reviewer.approve(early);
  expect(world.git('diff', '--cached')).not.toContain('unseen');

  const stopped = agent.stop();
  const review = await reviewer.next();
  expect(filesOf(review)).toEqual([expect.stringMatching(/^create b \(staged as /)]);
  expect((await reviewer.diff(review, review.files[0].path)).after.text).toBe('b\nunseen\n');
  await reviewer.deny(review);
  await stopped;
  expect([world.git('status', '--short'), world.read('a')]).toEqual([' M a\n', 'a\nseen\n']);
});

test('a review is back after a restart while its agent runs, and the commands say what is so', async () => {
  const world = await useCommittedWorld({ ...FILES, link: { link: 'b' } });
  const agent = await startDrafting(world);
  await agent.run('mv a moved; rm link; echo plain > link');
  await agent.stop();
  await world.stopDaemon();
  const [review] = await world.airlockJson(['review', 'list']);
  expect(filesOf(review)).toEqual(['create moved', 'delete a', 'modify link']);
  const { stdout } = await world.airlock(['draft', 'show', review.draft]);
  expect(stdout).toMatch(/a link to b[^]*\+plain\n\nrename moved \(renamed from a\)\n$/);
  expect((await world.airlock(['review', 'approve', review.draft])).stderr).toContain(review.id);
  expect(await world.airlock(['review', 'approve', review.id])).toMatchObject({ status: 0 });

  expect((await agent.run('echo more >> moved; cat moved')).stdout).toBe('a\nmore\n');
  await world.stopDaemon();
  expect(await world.airlockJson(['review', 'list'])).toEqual([]);
  expect((await agent.leave()).stderr).toContain(`of what ${review.draft} holds: 1 changed file.`);
  const [last] = await world.airlockJson(['review', 'list']);
  expect((await world.airlock(['review', 'revise', last.id])).stderr).toContain(`--draft ${review.draft}`);
});

test('a file that is left out is not left staged, where the agent had switched branch', async () => {
  const world = await useCommittedWorld(FILES);
  world.sh('git switch -qc other; echo other > c; git commit -qam Other; git switch -q main');
  const agent = await startDrafting(world);
  await agent.run('git switch -q other');
  await agent.run('echo unwanted >> a; echo wanted >> b; git add -A');
  await agent.stop();
  const reviewer = await useReviewer(world);
  await reviewer.approve(await reviewer.next(), { skip: ['a'] });
  expect(world.git('status', '-sb')).toBe('## main\n M b\n');
  expect(await agent.run('git status -sb')).toMatchObject({
    stdout: expect.stringContaining('## main\n M b\n'),
    told: expect.stringContaining("on the user's branch again"),
  });
});
