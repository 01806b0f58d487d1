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
    activeTab: page.locator('.editor-group-container.active .tab.active'),
    /** Comment threads, and the banners of a diff. */
    threads: page.locator('.review-widget:visible'),
    position: page.locator('.statusbar-item[id$="airlock.position"]'),
    cursor: page.locator('[id="status.editor.selection"]'),
    notifications: page.locator('.notification-list-item-message'),
    dialog: page.locator('.monaco-dialog-box'),
    webview: page.frameLocator('iframe.webview').frameLocator('#active-frame'),
    hover: page.locator('.monaco-hover:visible'),
    /** The lines of the terminal that is in view. */
    terminal: page.locator('.terminal-wrapper.active .xterm-rows'),

    view: (name) => page.locator('.pane', { has: page.locator(`.pane-header h3:text-is("${name}")`) }),
    row: (view, text) => ui.view(view).locator('.monaco-list-row', { hasText: text }).first(),
    line: (text, within = ui.editor) => within.locator('.view-line', { hasText: text }).last(),

    /** Chooses from the open list. */
    pick: (label) => quickInput.locator('.monaco-list-row', { hasText: label }).first().click(),

    async command(title) {
      await pressAnywhere(KEYS.palette);
      await quickInput.locator('input').fill(`>${title}`);
      const isExact = (row) => row.filter({ has: page.getByText(title, { exact: true }) });
      const rows = quickInput.locator('.monaco-list-row', { hasText: title });
      await rows.first().waitFor();
      await ((await isExact(rows).count()) > 0 ? isExact(rows) : rows).first().click();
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

    /** Adds a comment to a line of a review, with the `+` beside it. */
    async comment(line, text) {
      await line.waitFor();
      await untilStill(ui.editor.locator('.view-lines').last());
      await line.hover();
      const editor = line.locator('xpath=ancestor::div[contains(@class, "overflow-guard")][1]');
      await editor.locator('.comment-range-glyph.line-hover').click();
      await ui.threads.locator('.comment-form .monaco-editor.focused').waitFor();
      await keyboard.insertText(text);
      // The box grows as it is drawn, which moves its button.
      await ui.threads.locator('.comment-form .view-line', { hasText: text.split(' ')[0] }).waitFor();
      await untilStill(editor);
      await ui.threads.getByRole('button', { name: 'Add Comment' }).click();
      await ui.threads.locator('.comment-body', { hasText: text }).waitFor();
    },

    /** Types a line into the terminal that is in view, once that shows `prompt`. */
    async typeInTerminal(prompt, line) {
      await expectText(ui.terminal).toMatch(prompt);
      await page.locator('.terminal-wrapper.active .xterm').click();
      await keyboard.insertText(line);
      await expectText(ui.terminal).toContain(line.slice(0, 20));
      await keyboard.press('Enter');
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

    /** The editor writes a lens's spaces as ones that do not break. */
    lens: (title) =>
      ui.editor
        .locator('.codelens-decoration a:visible')
        .filter({ hasText: typeof title === 'string' ? RegExp(title.replaceAll(' ', '\\s')) : title }),

    async clickLens(title, index = 0) {
      await ui.untilAnswerable();
      await ui.lens(title).nth(index).waitFor();
      await untilStill(ui.editor.locator('.contentWidgets').first());
      await ui.lens(title).nth(index).click();
    },

    /** Returns the new text that is drawn in the person's own file. It is in styles, not in the page's text. */
    async proposedWords() {
      const drawn = await ui.editor
        .locator('.view-line span[class*=ced-]')
        .evaluateAll((spans) => spans.map((span) => getComputedStyle(span, '::after').content));
      return tidy(
        drawn.flatMap((content) => (content.startsWith('"') ? content.slice(1, -1) : [])).join('\n'),
      );
    },

    /** Waits until a review is in view, and has been for long enough that an answer is taken. */
    untilAnswerable: (position = '') =>
      ui.position.filter({ hasText: position }).locator('.codicon-eye').waitFor(),

    async pressAnswer(key, position?) {
      await ui.untilAnswerable(position);
      await keyboard.press(key);
    },

    /** An approval straight after the changed lines became different is refused, as it is for a person. */
    takeItIn: () => page.waitForTimeout(1100),

    tabButton: (name) =>
      page.locator('.editor-actions').getByRole('button', { name: RegExp(`^(✓ )?${name}( \\(.*)?$`) }),

    async tabAction(name) {
      await ui.tabButton(name).waitFor();
      await expectCount(ui.position.locator('.codicon-ellipsis')).toBe(0);
      await ui.tabButton(name).click();
    },

    /** A menu ignores a click that comes straight after it opens, so its item is chosen with Enter. */
    async menuItem(name) {
      await page.getByRole('menuitem', { name }).hover();
      await keyboard.press('Enter');
    },

    async moreAnswers(name) {
      await ui.untilAnswerable();
      await ui.tabButton('More Answers').click();
      await ui.menuItem(name);
    },

    async rowMenu(view, text, item) {
      await (await ui.stillRow(view, text)).click({ button: 'right' });
      await ui.menuItem(item);
    },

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

    /** With AIRLOCK_TEST_LOOKS set, this also takes the picture in the other themes and in a narrow window. */
    async screenshotInEachLook(name) {
      await page.mouse.move(0, 0);
      await untilStill(ui.editor);
      await ui.screenshot(`${name}-dark`);
      if (!process.env.AIRLOCK_TEST_LOOKS) return;
      for (const [look, theme, className] of [
        ['light', 'Light Modern', 'vs'],
        ['contrast', 'Dark High Contrast', 'hc-black'],
        ['narrow', 'Dark Modern', 'vs-dark'],
      ]) {
        await ui.setTheme(theme, className);
        const size = page.viewportSize();
        if (look === 'narrow') await page.setViewportSize({ ...size, width: 800 });
        await page.mouse.move(0, 0);
        await untilStill(ui.editor);
        await ui.screenshot(`${name}-${look}`);
        await page.setViewportSize(size);
      }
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
