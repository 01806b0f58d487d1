import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalise } from '../../../server/workspace/paths/canonical';
import { useWorld } from '../../support/world';

const attempt = (operation) => {
  try {
    return operation();
  } catch (error) {
    return error;
  }
};

test('on random trees of links, a path leads where the kernel says', () => {
  const { base } = useWorld();
  const names = (more) =>
    fc
      .array(fc.constantFrom('a', 'b', 'c', ...more), { minLength: 1, maxLength: 3 })
      .map((all) => all.join('/'));
  const wandering = names(['..', '.', 'd']);
  const links = fc.array(
    fc.tuple(fc.constantFrom('', 'd/', 'd/d/'), fc.constantFrom('a', 'b', 'c'), wandering, fc.boolean()),
    { minLength: 3 },
  );
  const seen = { trees: 0, followed: 0, loops: 0, created: 0 };

  fc.assert(
    fc.property(links, fc.array(wandering, { minLength: 25, maxLength: 25 }), (entries, targets) => {
      // Deep enough that no run of `..` leaves the throwaway folder without a loop.
      const root = join(base, `tree${seen.trees++}`, 'x/x/x/x/x/x/x/x');
      mkdirSync(join(root, 'd/d'), { recursive: true });
      for (const [folder, name, to, absolute] of entries) {
        attempt(() => symlinkSync(absolute ? `${root}/${to}` : to, `${root}/${folder}${name}`));
      }
      for (const target of targets) {
        const ours = attempt(() => canonicalise(target, root));
        const open = () => attempt(() => realpathSync.native(`${root}/${target}`));
        let kernel = open();
        if (kernel.code === 'ENOENT' && ours.path?.startsWith(base)) {
          attempt(() => writeFileSync(`${root}/${target}`, ''));
          kernel = open();
          if (typeof kernel === 'string') seen.created++;
        }
        const expected = kernel.code === 'ELOOP' ? 'its links form a loop' : kernel;
        if (typeof expected !== 'string') continue;
        expect(ours.path ?? ours.message).toBe(expected);
        if (ours.aliases?.length) seen.followed++;
        if (ours.message) seen.loops++;
      }
    }),
    { seed: 3, numRuns: 60 },
  );
  expect(Math.min(seen.followed, seen.loops, seen.created)).toBeGreaterThan(20);
});

test('a link at the end is the target of a deletion, unless a slash follows', () => {
  const { workspace, path } = useWorld({ 'real/a': '', link: { link: 'real' } });
  expect(canonicalise('link', workspace, { followLast: false }).path).toBe(path('link'));
  expect(canonicalise('link/', workspace, { followLast: false }).path).toBe(path('real'));
});
