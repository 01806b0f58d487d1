import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { scanRoot } from '../../../../server/sandbox/linux/scan';
import { planFor } from '../../../support/linux-sandbox';
import { useWorld } from '../../../support/world';

function useScan(files) {
  const world = useWorld(files);
  const hides = vi.fn((path) => basename(path) === '.env');
  const plan = planFor(world, { hides });
  const root = { path: world.path('p'), access: 'write', type: 'folder', layerable: true };
  return { world, hides, scan: (bound?) => scanRoot(root, plan, false, bound) };
}

describe('the search for files to hide', () => {
  it('skips folders where nothing can be hidden', async () => {
    const { world, hides, scan } = useScan({ 'p/a/.env': '', 'p/node_modules/x/.env': '' });
    expect((await scan()).hidden).toEqual([world.path('p/a/.env')]);
    expect(hides.mock.calls.map(([path]) => basename(path))).not.toContain('x');
  });

  it('reads again only the folders that changed', async () => {
    const { world, hides, scan } = useScan({ 'p/a/one': '', 'p/b/two': '' });
    // A folder that changed a moment ago is never trusted.
    await delay(50);
    await scan();
    hides.mockClear();
    world.write({ 'p/b/.env': '' });
    expect((await scan()).hidden).toEqual([world.path('p/b/.env')]);
    expect(hides.mock.calls.map(([path]) => basename(path))).toEqual(['.env', 'two']);
  });

  it('stops at its bound, having searched the nearest folders, and says so', async () => {
    const { world, scan } = useScan({ 'p/a/b/c/.env': '', 'p/z/.env': '' });
    expect(await scan(3)).toMatchObject({ complete: false, hidden: [world.path('p/z/.env')] });
    expect((await scan(5)).complete).toBe(true);
  });
});
