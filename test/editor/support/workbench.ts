import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { projectRoot } from '../../support/machine';

const screenshotFolder = join(projectRoot, '.cache', 'screenshots');

const tidy = (text) => text.replaceAll('\u00a0', ' ').replaceAll('\u200b', '');

/** All the text that a locator matches, once it is what the test expects. */
export const expectText = (locator) =>
  expect.poll(async () => tidy((await locator.allInnerTexts()).join('\n')));

export const expectCount = (locator) => expect.poll(() => locator.count());

/** A VS Code window, as a person uses it. */
export function workbenchOf(page) {
  page.setDefaultTimeout(20_000);
  const { keyboard } = page;
  const quickInput = page.locator('.quick-input-widget');

  const ui = {
    page,
    quickInput,
    statusBar: page.locator('.statusbar-item[id$="airlock.status"]'),
    tabs: page.locator('.tabs-container .tab'),
    editor: page.locator('.editor-group-container.active .editor-instance'),
    /** The right side of each diff in the active tab. */
    proposal: page.locator('.editor-group-container.active .editor.modified'),
    inline: page.locator('.review-widget:visible'),
    notifications: page.locator('.notification-list-item-message'),
    dialog: page.locator('.monaco-dialog-box'),
    trace: page.frameLocator('iframe.webview').frameLocator('#active-frame'),
    hover: page.locator('.monaco-hover:visible'),

    view: (name) => page.locator('.pane', { has: page.locator(`.pane-header h3:text-is("${name}")`) }),
    row: (view, text) => ui.view(view).locator('.monaco-list-row', { hasText: text }).first(),
    line: (text, within = ui.editor) => within.locator('.view-line', { hasText: text }).last(),

    /** Chooses from the open list. */
    pick: (label) => quickInput.locator('.monaco-list-row', { hasText: label }).first().click(),

    async command(title) {
      const row = quickInput.locator('.monaco-list-row', { hasText: title }).first();
      // A webview that is still loading takes the focus, which closes the palette.
      await vi.waitFor(
        async () => {
          await keyboard.press('F1');
          await quickInput.locator('input').fill(`>${title}`, { timeout: 3000 });
          await row.waitFor({ timeout: 10_000 });
        },
        { timeout: 40_000 },
      );
      while (!(await row.getAttribute('class')).includes('focused')) await keyboard.press('ArrowDown');
      await keyboard.press('Enter');
    },

    async openFile(path) {
      await keyboard.press('F1');
      await quickInput.locator('input').fill(path);
      await ui.pick(path.split('/').at(-1));
      await ui.editor.locator(`.monaco-editor[data-uri$="${path}"] .view-line`).first().waitFor();
    },

    /** Types into the open input box, once it shows `title`. */
    async answer(title, text) {
      await quickInput.locator('.quick-input-title', { hasText: title }).waitFor();
      await quickInput.locator('input[type=text]').fill(text);
      await keyboard.press('Enter');
    },

    /** An editor that has only just opened can lose the focus again, and the keys with it. */
    async retype(line, text) {
      const typed = page.locator('.view-line:visible', { hasText: text }).first();
      for (let triesLeft = 2; ; triesLeft--) {
        await line.click();
        await keyboard.press('End');
        await keyboard.press('Shift+Home');
        await keyboard.type(text);
        try {
          return await typed.waitFor({ timeout: 5000 });
        } catch (error) {
          if (triesLeft === 0) throw error;
        }
      }
    },

    /** A row shows its buttons only under the pointer, and moves away when another arrives above it. */
    async rowAction(view, text, action) {
      const row = ui.row(view, text);
      const button = row.getByRole('button', { name: action, exact: true });
      await vi.waitFor(
        async () => {
          await row.hover();
          await button.hover({ timeout: 2000 });
        },
        { timeout: 30_000 },
      );
      await button.click();
    },

    /** A click is lost where the view redraws under it, and can be repeated while no dialog has opened. */
    async confirmedRowAction(view, text, action, answer) {
      const button = ui.dialog.getByRole('button', { name: answer, exact: true });
      for (let tries = 0; tries < 4 && !(await button.isVisible()); tries++) {
        if (tries > 0) await keyboard.press('Escape');
        await ui.rowAction(view, text, action);
        await button.waitFor({ timeout: 5000 }).catch(() => {});
      }
      await button.click();
    },

    inlineAction: (name) => ui.inline.first().getByRole('button', { name, exact: true }).click(),
    tabAction: (name) => page.locator('.editor-actions').getByRole('button', { name, exact: true }).click(),
    confirm: (name) => ui.dialog.getByRole('button', { name, exact: true }).click(),

    async showAirlock() {
      if (!(await ui.view('Reviews').isVisible()))
        await page.locator('.activitybar').getByRole('tab', { name: 'Airlock' }).click();
    },

    async setTheme(name, className) {
      await ui.command('Preferences: Color Theme');
      await quickInput.locator('input[placeholder*="Color Theme"]').fill(name);
      await ui.pick(name);
      await page.locator(`.monaco-workbench.${className}`).waitFor();
    },

    async screenshot(name) {
      mkdirSync(screenshotFolder, { recursive: true });
      await page.screenshot({ path: join(screenshotFolder, `${name.replace(/\W+/g, '-')}.png`) });
    },

    /** Leaves no dialog, tab or notification for the next test. */
    async reset() {
      await keyboard.press('Escape');
      // Counted once a turn, since the tab of an answered review closes by itself.
      for (let before; (before = await ui.tabs.count()) > 0;) {
        const closed = async () => (await ui.tabs.count()) < before;
        // A webview that is still loading can take the key.
        await vi.waitFor(
          async () => {
            await ui.command('View: Revert and Close Editor');
            await vi.waitUntil(closed, { timeout: 5000 });
          },
          { timeout: 60_000 },
        );
      }
      if ((await ui.notifications.count()) > 0) await ui.command('Notifications: Clear All Notifications');
    },
  };
  return ui;
}
