import { execFileSync } from 'node:child_process';
import { chownSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { LevelDetector } from '../../../server/sandbox/level';
import { useSandbox } from '../../support/linux-sandbox';
import { needs, requires } from '../../support/machine';
import { useWorld } from '../../support/world';

/** The test run has a mount namespace of its own. */
function mount(path, type = 'tmpfs') {
  mkdirSync(path, { recursive: true });
  const layers = ['lowerdir', 'upperdir', 'workdir'].map((name) => `${name}=${path}.${name}`);
  if (type === 'overlay') for (const layer of layers) mkdirSync(layer.split('=')[1]);
  execFileSync('mount', ['-t', type, ...(type === 'overlay' ? ['-o', layers.join()] : []), type, path]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', path]));
  return path;
}

describe('other file systems', () => {
  requires(needs.root(), needs.offline(), needs.bubblewrap());

  it.each(['tmpfs', 'overlay'])('may hold the workspace: %s', async (type) => {
    const box = useSandbox(
      {},
      { options: (world) => ({ workspace: mount(join(world.base, 'other'), type) }) },
    );
    box.write({ '../other/a': '1', '../other/b': '1', '../other/.env': 'decoy' });
    const result = await box.run('printf 2 >>a; rm b; ls -A');
    expect([result.stdout, result.summary]).toEqual(['a\n', ['M a', 'D b']]);
    expect(readFileSync(result.stagedPath('a'), 'utf8')).toBe('12');
  });

  it('lower the level to confined, with the fix, where the state is on overlayfs', () => {
    const { level, problem } = new LevelDetector(mount(join(useWorld().base, 'other'), 'overlay')).detect();
    expect(level).toBe('confined');
    expect(problem.fix).toMatch(/on overlayfs: set AIRLOCK_HOME/);
  });

  it('are named where one is mounted inside the workspace', async () => {
    const box = useSandbox();
    const inside = mount(box.path('my data'));
    await expect(box.run('true')).rejects.toThrow(`mounted at ${inside}`);
  });

  it('may be mounted inside a readable folder', async () => {
    const box = useSandbox({ '~/tool/a': 'a' }, { plan: (world) => ({ readable: [world.path('~/tool')] }) });
    mount(box.path('~/tool/mounted'));
    box.write({ '~/tool/mounted/b': 'b', '~/tool/mounted/.env': 'decoy' });
    expect((await box.run('cd ~/tool; cat a mounted/b mounted/.env')).stdout).toBe('ab');
  });

  it("explain a write to another group's file", async () => {
    const box = useSandbox({ a: '' });
    chownSync(box.path('a'), 0, 4321);
    expect(await box.run('echo 1 >>a')).toMatchObject({
      status: 1,
      notes: [expect.stringContaining('chown')],
    });
  });
});
