import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { projectRoot } from '../../support/machine';

const screenshotFolder = join(projectRoot, '.cache', 'screenshots');

const tidy = (text) => text.replaceAll('\u00a0', ' ').replaceAll('\u200b', '');

/** All the text that a locator matches, once it is what the test expects. */
export const expectText = (locator) =>
  expect.poll(async () => tidy((await locator.allInnerTexts()).join('\n')));

export const expectCount = (locator) => expect.poll(() => locator.count());

/** Waits until nothing inside an element has changed for longer than a view takes to follow the daemon. */
const untilStill = (locator) =>
  locator.evaluate(
    (element) =>
      new Promise((resolve) => {
        const finish = () => resolve(observer.disconnect());
        let timer = setTimeout(finish, 500);
        const observer = new MutationObserver(() => {
          clearTimeout(timer);
          timer = setTimeout(finish, 500);
        });
        observer.observe(element, { childList: true, subtree: true });
      }),
  );

/** `launch.ts` binds the second of these. */
const KEYS = {
  palette: { code: 'F1', keyCode: 112 },
  reset: { code: 'F9', keyCode: 120, ctrlKey: true, altKey: true },
};

/** A VS Code window, as a person uses it. */
export function workbenchOf(page) {
  page.setDefaultTimeout(20_000);
  const { keyboard } = page;
  const quickInput = page.locator('.quick-input-widget');
  /** A webview that is still loading has the focus but passes no keys on, so this goes round it. */
  const pressAnywhere = (key) => page.locator('.monaco-workbench').dispatchEvent('keydown', key);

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
      await pressAnywhere(KEYS.palette);
      await quickInput.locator('input').fill(`>${title}`);
      await ui.pick(title);
    },

    async openFile(path) {
      await pressAnywhere(KEYS.palette);
      await quickInput.locator('input').fill(path);
      await ui.pick(path.split('/').at(-1));
      await ui.editor.locator(`.monaco-editor.focused[data-uri$="${path}"] .view-line`).first().waitFor();
    },

    /** Types into the open input box, once it shows `title`. */
    async answer(title, text) {
      await quickInput.locator('.quick-input-title', { hasText: title }).waitFor();
      await quickInput.locator('input[type=text]').fill(text);
      await keyboard.press('Enter');
    },

    /** A diff moves its lines and its cursor once it is computed, so this waits for that. */
    async retype(line, text) {
      await line.waitFor();
      await untilStill(ui.editor.locator('.view-lines').last());
      await line.click();
      await keyboard.press('End');
      await keyboard.press('Shift+Home');
      await keyboard.insertText(text);
      await page.locator('.view-line:visible', { hasText: text }).first().waitFor();
    },

    /** Finds a row once its view has stopped moving, as a person does before aiming at it. */
    async stillRow(view, text) {
      await ui.row(view, text).waitFor();
      await untilStill(ui.view(view).locator('.monaco-list-rows'));
      return ui.row(view, text);
    },

    clickRow: async (view, text) => (await ui.stillRow(view, text)).click(),

    /** A row shows its buttons only under the pointer. */
    async rowAction(view, text, action) {
      const row = await ui.stillRow(view, text);
      await row.hover();
      await row.getByRole('button', { name: action, exact: true }).click();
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
      await pressAnywhere(KEYS.reset);
      await expectCount(ui.tabs).toBe(0);
      await expectCount(ui.notifications).toBe(0);
    },
  };
  return ui;
}
