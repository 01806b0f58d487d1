import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Checkpoint } from '../../../server/workspace/checkpoint/checkpoint';
import { findLosses } from '../../../server/workspace/repository/losses/losses';
import { HISTORY, useGitWorld } from '../../support/workspace/git-world';
import { TreeCopy } from '../../../server/workspace/checkpoint/tree-copy';

/** Runs a command under a checkpoint that is too small to copy the repository's pack. */
async function useLargePack(script, totalBytes = 1e7) {
  const world = useGitWorld(
    `${HISTORY}\nhead -c 30000 /dev/urandom > big; git add big; git commit -qm big; git gc -q`,
  );
  const bounds = { fileBytes: 20_000, totalBytes, entries: 1000 };
  const folder = join(world.base, 'checkpoint');
  const checkpoint = new Checkpoint(folder, [world.workspace], new TreeCopy(folder, bounds));
  const taken = await checkpoint.take();
  world.sh(script);
  const changes = await checkpoint.changes(taken);
  const { history, origin } = world;
  const losses = await findLosses(changes, origin, {
    landings: history.landings,
    scratch: history.git.scratch,
  });
  return { ...world, changes, losses, notes: checkpoint.notes(changes) };
}

test('a pack that is too large to copy is missed when it is deleted, and can be put back', async () => {
  const { losses, history, changes, origin, sh } = await useLargePack('rm -rf .git/objects/*');
  expect(losses.map(({ subject }) => subject)).toContain('big');
  await history.revert(changes, origin, Date.now() + 1);
  expect(sh('git fsck; git log -1 --format=%s')).toBe('big\n');
});

test('so is one that git has touched first, and one that is larger than all the room', async () => {
  const script = 'git hash-object -w big; rm -f .git/objects/pack/*';
  const { losses, history, changes, origin, sh } = await useLargePack(script, 25_000);
  expect(losses.map(({ subject }) => subject)).toContain('big');
  await history.revert(changes, origin, Date.now() + 1);
  expect(sh('git fsck; git log -1 --format=%s')).toBe('big\n');
});

test("git's touching it is no change", async () => {
  const { losses, notes } = await useLargePack('git hash-object -w big');
  expect([losses, notes]).toEqual([[], []]);
});

test('repacking it destroys nothing', async () => {
  expect((await useLargePack('git commit -q --allow-empty -m more; git gc -q')).losses).toEqual([]);
});
