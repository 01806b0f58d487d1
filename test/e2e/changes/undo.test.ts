import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hookMessage, sendHook, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';

runInThisProcess();

const sh = (world, script) => world.airlock(['run', '--', 'sh', '-c', script]);

describe('undo', () => {
  requires(needs.bubblewrap());

  test('can be redone, and the trace lists both', async () => {
    const policy = { extends: 'airlock:recommended', defaults: { write: 'allow' } };
    const world = await useGovernedWorld({ 'a.txt': 'old\n' }, policy);
    await sh(world, 'echo new > a.txt');
    const [{ call }] = await world.airlockJson(['undo']);
    expect(world.read('a.txt')).toBe('old\n');
    expect((await world.airlock(['redo'])).stdout).toBe(`Redid ${call}:\n  a.txt\n`);
    expect(world.read('a.txt')).toBe('new\n');
    expect(await world.airlock(['redo'])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/nothing/),
    });

    expect((await world.airlock(['trace'])).stdout).toMatch(
      new RegExp(`executed[^]*  undo  ${call}: .* took back .*a.txt.\n.*  redo  ${call}: .* brought back`),
    );
    const [traced, ...others] = await world.airlockJson(['trace']);
    expect([traced.undone, traced.undos.map(({ redo }) => redo), others]).toEqual([
      undefined,
      [false, true],
      [],
    ]);
  });

  test('passes over a push, which it cannot take back', async () => {
    const policy = { extends: 'airlock:recommended', defaults: { write: 'allow' } };
    const world = await useGovernedWorld({ 'a.txt': 'old\n' }, policy);
    world.git('add', '-A');
    world.git('commit', '-qm', 'Start');
    world.git('init', '-q', '--bare', '../remote.git');
    world.git('remote', 'add', 'origin', world.path('../remote.git'));
    const reviewer = await useReviewer(world);
    await sh(world, 'echo new > a.txt');
    const push = sh(world, 'git push -q origin main');
    await reviewer.approve(await reviewer.next());
    expect((await push).status).toBe(0);

    expect(await world.airlockJson(['undo'])).toMatchObject([{ paths: ['a.txt'] }]);
    expect(world.git('rev-parse', 'origin/main')).toBe(world.git('rev-parse', 'main'));
  });

  test('a kept change set whose stored file was altered is not applied', async () => {
    const world = await useGovernedWorld({ 'a.txt': 'old\n' });
    const reviewer = await useReviewer(world);
    const run = sh(world, 'echo new > a.txt');
    await reviewer.deny(await reviewer.next());
    await run;
    const held = join(world.airlockHome, 'history/held');
    writeFileSync(join(held, readdirSync(held)[0], '0.after'), 'bad\n');
    const [kept] = await reviewer.list(true);
    await expect(reviewer.approve(kept)).rejects.toThrow(/stored copy of a.txt is damaged/);
    expect(world.read('a.txt')).toBe('old\n');
  });
});

test("a save between an edit's hook and its tool is not counted as the agent's", async () => {
  const policy = { extends: 'airlock:recommended', defaults: { write: 'allow' } };
  const world = await useGovernedWorld({ 'a.txt': 'a\nb\nc\n' }, policy);
  const { client } = await useReviewer(world);
  const edit = hookMessage(world, 'Edit', {
    file_path: world.path('a.txt'),
    old_string: 'a',
    new_string: 'A',
  });
  await sendHook(world, edit);
  world.write({ 'a.txt': 'A\nb\nmine\n' });
  await sendHook(world, { ...edit, hook_event_name: 'PostToolUse', tool_response: {} });
  const folder = world.workspace;
  const [{ session }] = await client.request('changes/list', { folder });
  await client.request('changes/revert', { folder, session, paths: ['a.txt'] });
  expect(world.read('a.txt')).toBe('a\nb\nmine\n');
});
