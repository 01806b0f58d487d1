import { mkdirSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { ScanCache, scanRoot } from '../../../server/sandbox/scan';
import { planFor } from '../../support/linux-sandbox';
import { useWorld } from '../../support/world';

function useScan(files) {
  const world = useWorld(files);
  const hides = vi.fn((path) => basename(path) === '.env');
  const plan = planFor(world, { hides });
  const root = { path: world.path('p'), type: 'folder', layerable: true };
  const scans = new ScanCache();
  return {
    world,
    hides,
    scan: (bound?, access = 'write') => scanRoot({ ...root, access }, plan, false, scans, bound),
  };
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

  it('stops at its bound in a system folder, having searched the nearest folders, and says so', async () => {
    const { world, scan } = useScan({ 'p/a/b/c/.env': '', 'p/z/.env': '' });
    expect(await scan(3, 'system')).toMatchObject({ complete: false, hidden: [world.path('p/z/.env')] });
    expect(await scan()).toMatchObject({ complete: true, hidden: { length: 2 } });
  });

  it('refuses past its bound in a folder that a rule opened, also when it answers from memory', async () => {
    const { scan } = useScan({ 'p/a/b/c/d/.env': '' });
    for (let time = 0; time < 2; time++)
      await expect(scan(3, 'read')).rejects.toThrow(/p has more than 3 folders.*did not run.*narrower rule/);
  });

  it.runIf(process.platform === 'linux')(
    'refuses where a file to hide is beneath a name that is not UTF-8',
    async () => {
      const { world, scan } = useScan({ 'p/a': '' });
      const odd = (rest) =>
        Buffer.concat([Buffer.from(world.path('p/caf')), Buffer.from(`é${rest}`, 'latin1')]);
      mkdirSync(odd('/deep'), { recursive: true });
      await delay(50);
      expect((await scan()).hidden).toEqual([]);
      writeFileSync(odd('/deep/.env'), '');
      await expect(scan()).rejects.toThrow(/caf.*deep\/\.env cannot be hidden.*not UTF-8/);
    },
  );
});
