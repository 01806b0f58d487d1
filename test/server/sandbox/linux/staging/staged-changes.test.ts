import { expect, test } from 'vitest';
import { readStaged } from '../../../../../server/sandbox/linux/staging/staged-changes';
import { useWorld } from '../../../../support/world';
import { REAL_FILES } from '../../../../../server/workspace/files/file-view';

test('past the most changes of one command, none is handed over', async () => {
  const world = useWorld({ 'real/kept': '', 'upper/a': '', 'upper/new/b': '' });
  const root = {
    path: world.path('real'),
    upper: world.path('upper'),
    files: REAL_FILES,
    hidden: new Set(),
    scratch: new Set(),
    isMirrored: () => false,
    startedAt: Date.now(),
    isStale: () => false,
    existed: () => false,
  };
  expect(await readStaged([root], [], world.base, 3)).toMatchObject({ changes: { length: 3 }, refused: [] });
  expect(await readStaged([root], [], world.base, 2)).toMatchObject({
    changes: [],
    refused: [{ path: root.path, why: expect.stringContaining('more than 2 files') }],
  });
});
