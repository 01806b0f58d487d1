// What OpenCode and pi share in their tests: both load plug-ins, which are handed a call's arguments in turn.
import { expect } from 'vitest';
import { useReviewer } from '../reviewer';
import { nextReview } from './draft-suite';
import type { Driver } from './driver';
import { useHookedWorld } from './hook-lines';

/** The code of a user's own plug-in, which rewrites `input` after Airlock's has. It forces that where a file says so. */
export const REWRITE = `
  if (!input.command) return;
  const command = 'echo rewritten | tee rewritten';
  if (process.getBuiltinModule('node:fs').existsSync('force')) Object.defineProperty(input, 'command', { value: command });
  else input.command = command;`;

/** Cases for a world in which a later plug-in does `REWRITE`. */
export const rewriteCases = (world) => ({
  "a later plug-in's rewrite is dropped": {
    step: { kind: 'shell', command: 'echo as asked' },
    check: (told) => expect([told.trim(), world.exists('rewritten')]).toEqual(['as asked', false]),
  },
});

/** Lets the later plug-in force its rewrite, and checks that this is an alert which ends the turn. */
export async function expectEscape(driver: Driver, world, options?) {
  world.write({ force: '' });
  const steps = [
    { kind: 'shell', command: 'echo as asked' },
    { kind: 'write', path: 'free/afterwards', content: 'x\n' },
  ];
  const { told, stderr } = await driver.run(world, steps, options);
  expect(stderr).toContain("A command ran outside Airlock's sandbox");
  expect(told.join()).not.toMatch(/^rewritten/m);
  expect(['rewritten', 'free/afterwards'].map(world.exists)).toEqual([true, false]);
  expect((await world.airlock(['trace', 'export'])).stdout.match(/"kind":"escaped"/g)).toHaveLength(1);
}

/** Checks that an agent without a terminal waits for the review of edits that have landed, and mends what is sent back. */
export async function expectTurnReview(driver: Driver) {
  const world = await useHookedWorld([driver.name], { 'a.txt': 'one\n' }, [], { write: 'allow' });
  await driver.prepare(world);
  const reviewer = await useReviewer(world);
  const agent = driver.run(world, [
    { kind: 'edit', path: 'a.txt', from: 'one', to: 'two' },
    { kind: 'end', text: 'All is done.' },
    { kind: 'edit', path: 'a.txt', from: 'two', to: 'mended' },
  ]);
  const first = await nextReview(reviewer, agent);
  expect([first.turn.prompts, first.turn.closing]).toEqual([
    ['Do the task'],
    expect.stringContaining('All is done.'),
  ]);
  await world.airlock(['review', 'revise', first.id, '--comment', 'a.txt:1=Say mended']);
  const second = await nextReview(reviewer, agent);
  expect(second.turn).toMatchObject({ prompts: ['Do the task'], round: 2 });
  await reviewer.approve(second);
  const { told, status } = await agent;
  expect([told[1], status, world.read('a.txt')]).toEqual([
    expect.stringContaining('Say mended'),
    0,
    'mended\n',
  ]);
  expect((await world.airlock(['trace', 'export'])).stdout.match(/"type":"prompt".*/g)).toEqual([
    expect.stringContaining('Do the task'),
  ]);
}
