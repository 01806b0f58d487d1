import { expect, test } from 'vitest';
import { callTool, useGovernedWorld } from '../support/hooks';
import { needs, requires } from '../support/machine';
import { useReviewer } from '../support/reviewer';
import { runInDaemon } from './in-daemon';
import { expectRatio, fill, timeInTurns } from './measure';

requires(needs.bubblewrap());

const LANDED = { status: 0, refused: false, failed: false };
const GENERATE = `
  for (let number = 0; number < 80_000; number++) {
    const folder = 'src/folder' + Math.floor(number / 20);
    if (number % 20 === 0) require('fs').mkdirSync(folder, { recursive: true });
    require('fs').writeFileSync(folder + '/file' + number + '.js', 'exports.n = ' + number);
  }`;

test('hooks while 80,000 files land', async () => {
  // Source files cost more than an install's, since they are also compared and listed.
  const policy = { extends: ['airlock:recommended'], defaults: { write: 'allow' } };
  const world = await useGovernedWorld({ 'generate.js': GENERATE }, policy);
  const [{ id }] = await world.airlockJson(['session', 'start']);
  async function timeHook() {
    const start = performance.now();
    const { decision } = await callTool(world, 'Read', { file_path: world.path('generate.js') });
    expect(decision).toBe('allow');
    return performance.now() - start;
  }
  await timeHook();
  // An editor that is open asks for the list of changes as soon as any have landed.
  const { client } = await useReviewer(world);
  const listed = new Promise((resolve) => {
    client.on('changes/changed', () => resolve(client.request('changes/list', { folder: world.workspace })));
  });

  const [busy, idle] = [[], []];
  let isOver = false;
  const landing = (async () => {
    expect(await runInDaemon(world, { session: id, argv: ['node', 'generate.js'] })).toMatchObject(LANDED);
    expect((await listed)[0].files).toHaveLength(80_000);
  })();
  const end = () => (isOver = true);
  landing.then(end, end);
  while (!isOver) busy.push(await timeHook());
  await landing;
  // The slowest of more hooks would be slower by chance alone.
  while (idle.length < busy.length) idle.push(await timeHook());
  expectRatio('The slowest hook while 80,000 files land, against the slowest when idle', {
    ours: Math.max(...busy),
    theirs: Math.max(...idle),
    atMost: 20,
  });
});

/** Gives a task in which a command rewrites every file, and a person looks at each diff, approves, and undoes. */
async function useRound(files) {
  const world = await useGovernedWorld();
  fill(world.path('src'), files / 20, 20);
  world.git('add', '-A');
  world.git('commit', '-qm', 'Start');
  const reviewer = await useReviewer(world);
  const [{ id }] = await world.airlockJson(['session', 'start']);
  const folder = world.workspace;
  const argv = ['sh', '-c', 'find src -type f | xargs sed -i s/exports/module.exports/'];
  return async () => {
    const running = runInDaemon(world, { session: id, argv });
    const review = await reviewer.next();
    expect(review.files).toHaveLength(files);
    for (const { path } of review.files) await reviewer.diff(review, path);
    await reviewer.approve(review);
    expect(await running).toMatchObject(LANDED);
    await reviewer.client.request('changes/list', { folder });
    expect((await reviewer.client.request('changes/undo', { folder })).paths).toHaveLength(files);
  };
}

test('5,000 files are reviewed, landed and undone', async () => {
  const tasks = [await useRound(5000), await useRound(500)];
  const [ours, theirs] = await timeInTurns(tasks, { rounds: 3, warmUp: 0 });
  expectRatio('Reviewing, landing and undoing 5,000 files, against 500', { ours, theirs, atMost: 12 });
});
