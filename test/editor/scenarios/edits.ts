import { describe, expect, test } from 'vitest';
import { claudeCodeNeeds, runClaudeCode } from '../../support/claude-code';
import { requires } from '../../support/machine';
import { expectCount, expectText } from '../support/workbench';

const cart = `import { TAX } from './tax';

/** The price of a cart, tax included. */
export function total(items) {
  const net = sum(items.map((item) => item.price));
  return net * (1 + TAX);
}

export function isEmpty(items) {
  return items.length === 0;
}
`;
const lines = 'one\ntwo\nthree\nfour\nfive\nsix\n';

const edit = (world, name, old_string, new_string) => [
  { tool: 'Read', input: { file_path: world.path(name) } },
  { tool: 'Edit', input: { file_path: world.path(name), old_string, new_string } },
];
const write = (world, name, content) => ({ tool: 'Write', input: { file_path: world.path(name), content } });

/** An approval straight after a proposal changed is refused, as it is for a person. */
const takeItIn = (ui) => ui.page.waitForTimeout(1100);

export function editScenarios(window) {
  describe("Claude Code's edits", () => {
    requires(claudeCodeNeeds());

    test('one shows inline and as a diff, is altered and approved, and lands exactly so', async () => {
      const { world, ui } = window;
      world.write({ 'src/cart.js': cart });
      await ui.openFile(world.path('src/cart.js'));
      await ui.showAirlock();
      const agent = runClaudeCode(world, edit(world, 'src/cart.js', 'item.price', 'item.price * item.count'));

      await expectText(ui.inline).toContain('claude-code wants to change src/cart.js');
      await expectText(ui.inline).toMatch(/\+ +const net = .*item\.price \* item\.count/);
      await expectText(ui.inline).toContain('Prices reach customers.');
      await expectText(ui.statusBar).toContain('1 waiting');
      await expectText(ui.view('Reviews')).toMatch(/Change src\/cart\.js[^]*careful-with-prices[^]*min left/);
      // A line has no box while the editor draws it again.
      const top = async (locator) => (await locator.boundingBox())?.y;
      const below = async (upper, lower) => (await top(lower)) - (await top(upper));
      const replaced = ui.editor.locator('.view-line', { hasText: 'const net' }).first();
      await expect.poll(() => below(replaced, ui.inline)).toBeGreaterThan(0);
      await expect.poll(() => below(ui.inline, ui.line('return net'))).toBeGreaterThan(0);
      await ui.screenshot('review-dark');
      for (const [theme, className] of [
        ['Light Modern', 'vs'],
        ['Dark High Contrast', 'hc-black'],
      ]) {
        await ui.setTheme(theme, className);
        await expectText(ui.inline).toContain('item.count');
        await ui.screenshot(`review-${className === 'vs' ? 'light' : 'contrast'}`);
      }
      await ui.setTheme('Dark Modern', 'vs-dark');

      await ui.inlineAction('Modify');
      await ui.retype(ui.line('item.count', ui.proposal), 'const net = sum(items.map(linePrice));');
      await ui.screenshot('diff');
      expect(world.read('src/cart.js')).toBe(cart);
      await ui.tabAction('Approve');

      const { told } = await agent;
      expect(world.read('src/cart.js')).toBe(cart.replace('(item) => item.price', 'linePrice'));
      expect(told[1]).toContain('linePrice');
      expect(await world.airlockJson(['trace'])).toContainEqual(
        expect.objectContaining({ action: 'write', rule: 'careful-with-prices', outcome: 'modified' }),
      );
      // No tab is left in which more could be typed and seem to count.
      await expectText(ui.tabs).toBe('cart.js');
      await expectCount(ui.inline).toBe(0);

      await ui.clickRow('Activity', 'write src/cart.js');
      await expectText(ui.trace.getByRole('tabpanel')).toMatch(/modified by [^]*linePrice/);
      await ui.rowAction('Activity', 'write src/cart.js', 'Go to Rule');
      await expectText(ui.page.locator('.statusbar')).toContain('Ln 4,');
    });

    test('a new file is announced, denied by keyboard with a reason, and can still be applied', async () => {
      const { world, ui } = window;
      await ui.command('File: Focus on Files Explorer');
      const name = '[x](command:y) $(bug).txt';
      const agent = runClaudeCode(world, [write(world, name, 'hello\n')]);
      await expectText(ui.notifications).toContain(`wants to create ${name}`);
      expect(await ui.notifications.locator('a, .codicon').count()).toBe(0);

      await ui.command('Airlock: Open Next Review');
      await expectText(ui.proposal).toContain('hello');
      await ui.command('Airlock: Deny');
      await ui.answer('Deny', 'Keep the root tidy');
      expect((await agent).told[0]).toContain('Keep the root tidy');
      expect(world.exists(name)).toBe(false);
      await expectCount(ui.tabs).toBe(0);

      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Denied or expired');
      await ui.rowAction('Reviews', `Create [x]`, 'Approve');
      await expect.poll(() => world.exists(name) && world.read(name)).toBe('hello\n');
    });

    test('an answer for the session covers the scope that the person typed, and no more', async () => {
      const { world, ui } = window;
      const names = ['guide/a.md', 'guide/b.md', 'elsewhere.md'];
      const agent = runClaudeCode(
        world,
        names.map((name) => write(world, name, 'text\n')),
      );
      await ui.showAirlock();
      await ui.rowAction('Reviews', 'Create guide/a.md', 'Approve for This Session…');
      await expect.poll(() => ui.quickInput.locator('input[type=text]').inputValue()).toContain('guide');
      await ui.answer('Approve for this session', 'guide');

      await expect.poll(() => world.exists('guide/b.md')).toBe(true);
      await ui.rowAction('Grants', 'write guide', 'Make This a Rule…');
      await expectText(ui.quickInput).toContain('Make a rule: write guide');
      await ui.screenshot('grants');
      await ui.page.keyboard.press('Escape');
      await ui.rowAction('Grants', 'write guide', 'Revoke');
      await expect.poll(() => world.airlockJson(['grant', 'list'])).toEqual([]);

      await ui.rowAction('Reviews', 'Create elsewhere.md', 'Deny…');
      await ui.answer('Deny', '');
      await agent;
      expect(names.map(world.exists)).toEqual([true, true, false]);
    });

    test('a review takes no focus, and no key answers it; unsaved text is saved and merged', async () => {
      const { world, ui } = window;
      world.write({ 'list.txt': lines });
      await ui.openFile(world.path('list.txt'));
      await ui.retype(ui.line('one'), 'mine');
      const agent = runClaudeCode(world, edit(world, 'list.txt', 'six', 'theirs'));
      await expectText(ui.inline).toContain('unsaved changes');

      await ui.page.keyboard.press('Enter');
      await ui.page.keyboard.type('y ');
      expect(await world.airlockJson(['review', 'list'])).toHaveLength(1);
      await ui.inlineAction('Approve');
      await ui.confirm('Save and Merge');
      await expectText(ui.inline).toMatch(/^(?![^]*unsaved changes)[^]*\+ theirs/);
      await takeItIn(ui);
      await ui.inlineAction('Approve');
      await agent;
      expect(world.read('list.txt')).toBe('mine\ny \ntwo\nthree\nfour\nfive\ntheirs\n');
    });

    test('a terminal keeps the focus when a review arrives', async () => {
      const { world, ui } = window;
      world.write({ 'focus.txt': lines });
      await ui.openFile(world.path('focus.txt'));
      await ui.command('View: Toggle Terminal');
      const focusedTerminal = ui.page.locator('.xterm textarea:focus');
      await expectCount(focusedTerminal).toBe(1);
      const agent = runClaudeCode(world, edit(world, 'focus.txt', 'two', '2'));
      await expectText(ui.inline).toContain('+ 2');
      expect(await focusedTerminal.count()).toBe(1);

      await ui.inlineAction('Approve');
      await agent;
      await ui.command('View: Toggle Panel Visibility');
      expect(world.read('focus.txt')).toBe(lines.replace('two', '2'));
    });

    test('typing outlives a new revision, and the byte-order mark and line endings are kept', async () => {
      const { world, ui } = window;
      const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
      world.write({ 'dos.txt': windows(lines) });
      const agent = runClaudeCode(world, edit(world, 'dos.txt', 'six', 'n=5'));
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Change dos.txt');
      await ui.retype(ui.line('n=5', ui.proposal), 'n=7');

      world.write({ 'dos.txt': windows(lines.replace('one', 'saved meanwhile')) });
      await ui.tabAction('Approve');
      await expectText(ui.proposal).toMatch(/saved meanwhile/);
      await takeItIn(ui);
      await ui.tabAction('Approve');
      await agent;
      expect(world.read('dos.txt')).toBe(
        windows(lines.replace('one', 'saved meanwhile').replace('six', 'n=7')),
      );
    });

    test('saved typing outlives a reload of the window', async () => {
      const { world, ui } = window;
      const agent = runClaudeCode(world, [write(world, 'reload.txt', 'proposed\n')]);
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Create reload.txt');
      await ui.retype(ui.line('proposed', ui.proposal), 'typed before');
      await ui.page.keyboard.press('ControlOrMeta+s');
      await expectCount(ui.page.locator('.tab.dirty')).toBe(0);
      await Promise.all([ui.page.waitForEvent('load'), ui.command('Developer: Reload Window')]);

      await ui.line('typed before', ui.proposal).waitFor({ timeout: 60_000 });
      await ui.tabAction('Approve');
      await agent;
      expect(world.read('reload.txt')).toBe('typed before\n');
    });

    test('a conflict cannot be approved until it is edited', async () => {
      const { world, ui } = window;
      world.write({ 'clash.txt': 'word\n' });
      await ui.openFile(world.path('clash.txt'));
      const agent = runClaudeCode(world, edit(world, 'clash.txt', 'word', 'theirs'));
      await expectText(ui.inline).toContain('+ theirs');
      await ui.retype(ui.editor.locator('.view-line').first(), 'mine');
      await ui.page.keyboard.press('ControlOrMeta+s');
      await expectText(ui.inline).toContain('Resolve the marked conflicts');
      await takeItIn(ui);

      await ui.inlineAction('Approve');
      await expectText(ui.notifications).toContain('clash.txt has conflicts');
      await ui.line('=======', ui.proposal).click();
      await ui.page.keyboard.press('ControlOrMeta+a');
      await ui.page.keyboard.type('both\n');
      await ui.tabAction('Approve');
      await agent;
      expect(world.read('clash.txt')).toBe('both\n');
    });

    test('typing stays, read-only, when someone else approves the review', async () => {
      const { world, ui } = window;
      const agent = runClaudeCode(world, [write(world, 'late.txt', 'proposed\n')]);
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Create late.txt');
      await ui.retype(ui.line('proposed', ui.proposal), 'my words');
      const [{ id }] = await world.airlockJson(['review', 'list']);
      await world.airlock(['review', 'approve', id]);
      await agent;

      await expectText(ui.notifications).toContain('ended without your edits');
      await expectCount(ui.tabs.locator('[class*=iconBadge]')).toBe(1);
      await ui.page.keyboard.type('more');
      await expectText(ui.page.locator('.monaco-editor-overlaymessage')).toContain('read-only');
      await expectText(ui.proposal.locator('.view-line')).toMatch(/^my words$/m);
      expect(world.read('late.txt')).toBe('proposed\n');
    });
  });
}
