import { describe, expect, test } from 'vitest';
import { openDaemon } from '../../server/daemon/daemon';
import { withProgress } from '../../server/support/progress';
import { liveAndLeave } from '../support/in-process';
import { useWindow } from './support/window';
import { expectCount, expectText } from './support/workbench';

// The daemon runs in this process, so that the test decides how long its work takes.
describe('long work', () => {
  const window = useWindow({ '.airlock/policy.yaml': 'version: 1\n', 'a.txt': '' }, async (world) => {
    void liveAndLeave(await openDaemon(world.folders));
    return {};
  });

  test('is in the status bar while it lasts, and the person can go on typing', async () => {
    const { world, ui } = window;
    const item = ui.page.locator('.statusbar-item[id$="airlock.progress"]');
    await ui.openFile(world.path('a.txt'));
    await withProgress(world.workspace, 'Landing 5,000 paths', async (progress) => {
      Object.assign(progress, { done: 2000, total: 5000 });
      await withProgress(world.path('../elsewhere'), "Another workspace's work", async () => {
        await expectText(item).toContain('Airlock: Landing 5,000 paths: 40%');
        progress.done = 4000;
        await expectText(item).toContain('80%');
      });
      await ui.page.keyboard.insertText('typed');
      await ui.page.keyboard.press('ControlOrMeta+s');
      await expect.poll(() => world.read('a.txt')).toBe('typed');
      await ui.screenshot('progress');
    });
    await expectCount(item).toBe(0);
  });
});
