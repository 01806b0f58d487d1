import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { needs, projectRoot, requires } from '../../support/machine';
import { waitingReviews } from '../support/agent';
import { expectCount, expectText } from '../support/workbench';

export function severalFilesScenarios(window) {
  const toggle = async (name) => (await window.ui.stillRow('Reviews', name)).getByRole('checkbox').click();

  describe('a review of several files', () => {
    requires(needs.bubblewrap());

    test('a skip, a rejected hunk and unsaved typing outlive a reload, and show in a second window', async () => {
      const { world, ui } = window;
      world.write({ 'a.txt': 'old top\n1\n2\n3\nold bottom\n', 'b.txt': 'old\n', 'c.txt': 'old words\n' });
      const run = world.airlock(['run', '--', 'sh', '-c', 'sed -i s/old/new/ a.txt b.txt c.txt']);
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Change 3 files');
      await expectText(ui.tabs).toContain('(3 files)');
      await toggle(/^b\.txt/);
      await expectText(ui.row('Reviews', /^b\.txt/)).toContain('skipped');
      await ui.line('new bottom', ui.proposal).click();
      await ui.page.keyboard.press('Alt+Shift+n');
      await expectText(ui.row('Reviews', /^a\.txt/)).toContain('edited by you');
      await ui.screenshot('several-files-edited');
      await ui.retype(ui.line('new words', ui.proposal), 'typed words');
      await expectText(ui.row('Reviews', /^c\.txt/)).toContain('edited by you');
      // The editor gives typed text a tab of its own, which must not pass for the real file.
      await expectText(ui.tabs).toContain('c.txt (in review)');

      await Promise.all([ui.page.waitForEvent('load'), ui.command('Developer: Reload Window')]);
      await ui.row('Reviews', /^b\.txt.*skipped/).waitFor({ timeout: 90_000 });

      const other = await window.openSecondWindow();
      await other.showAirlock();
      await other.clickRow('Reviews', /^c\.txt/);
      await other.retype(other.line('typed words', other.proposal), 'from elsewhere');
      await ui.clickRow('Reviews', /^c\.txt/);
      await expectText(ui.proposal).toContain('from elsewhere');
      await other.page.close();

      await ui.clickRow('Reviews', 'Change 3 files');
      await ui.takeItIn();
      await ui.tabAction('Approve Included Files');
      expect((await run).stderr).toContain('b.txt');
      expect(['a.txt', 'b.txt', 'c.txt'].map(world.read)).toEqual([
        'new top\n1\n2\n3\nold bottom\n',
        'old\n',
        'from elsewhere\n',
      ]);
      await expectCount(ui.tabs).toBe(0);
    });

    test("one file's tab never lands the others; a rename is one file, and a lock file is folded", async () => {
      const { world, ui } = window;
      world.write({
        'lib/tax.js': 'export const TAX = 0.2;\n',
        'lib/price.js': "import { TAX } from './tax';\n\nexport const gross = (net) => net * (1 + TAX);\n",
        'lib/legacy.js': 'export const OLD_TAX = 0.175;\n',
        'lib/yarn.lock': 'left-pad 1.0.0\n',
        'tidy.sh': `cd lib; mv tax.js rates.js; sed -i s,./tax,./rates, price.js; rm legacy.js; seq 400 >yarn.lock
          echo "export * from './price';" >index.js`,
      });
      const [{ id }] = await world.airlockJson(['session', 'start', '--task', 'Tidy the price modules']);
      const run = world.airlock(['run', '--session', id, '--', 'sh', 'tidy.sh']);
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Change 5 files');
      await expectText(ui.row('Reviews', /^rates\.js/)).toContain('from lib/tax.js');
      await expectText(ui.view('Reviews')).toMatch(/1 generated file\s*\+400 −1/);
      await expectCount(ui.row('Reviews', /^(tax\.js|yarn\.lock)/)).toBe(0);
      await expectText(ui.proposal).toContain('./price');
      await ui.screenshotInEachLook('several-files');
      await ui.page.locator('.editor-actions').getByRole('button', { name: 'More Answers' }).click();
      await ui.page.getByRole('menuitem', { name: 'Approve Always' }).waitFor();
      await ui.screenshot('more-answers');
      await ui.page.keyboard.press('Escape');

      await ui.clickRow('Reviews', /^index\.js/);
      for (const [name, key] of [
        ['index.js', 'Alt+y'],
        ['legacy.js', 'Alt+y'],
        ['price.js', 'Alt+y'],
        ['rates.js', 'Alt+n'],
      ]) {
        await expectText(ui.activeTab).toContain(name);
        await ui.tabButton('Next File').waitFor();
        if (name === 'price.js') await ui.screenshot('one-of-several');
        await ui.pressAnswer(key);
      }
      await ui.tabButton('Approve Included Files').waitFor();
      await expectCount(ui.view('Reviews').getByRole('treeitem', { name: /, viewed/ })).toBe(4);
      expect(await waitingReviews(world)).toHaveLength(1);
      await ui.pressAnswer('Alt+y');
      await run;
      const names = ['index.js', 'legacy.js', 'rates.js', 'tax.js'];
      expect(names.map((name) => world.exists(`lib/${name}`))).toEqual([true, false, false, true]);
    });

    test('an image is previewed, before and after', async () => {
      const { world, ui } = window;
      const picture = (name) => readFileSync(join(projectRoot, 'media', name));
      writeFileSync(world.path('logo.png'), picture('icon.png'));
      writeFileSync(world.path('draft.png'), picture('screenshots/trace.png'));
      const run = world.airlock(['run', '--', 'cp', 'draft.png', 'logo.png']);
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'logo.png');
      const widths = () =>
        ui.webview.locator('img').evaluateAll((images) => images.map((one) => one.naturalWidth));
      await ui.webview.locator('img').first().waitFor();
      await expect.poll(widths).toEqual([picture('icon.png').readUInt32BE(16), 1280]);
      await ui.screenshot('image');
      await ui.tabAction('Approve');
      await run;
      expect(readFileSync(world.path('logo.png')).equals(picture('screenshots/trace.png'))).toBe(true);
      await expectCount(ui.tabs).toBe(0);
    });
  });
}
