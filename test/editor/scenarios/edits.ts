import { describe, expect, onTestFinished, test } from 'vitest';
import { claudeCodeNeeds, runClaudeCode } from '../../support/claude-code';
import { requires } from '../../support/machine';
import { agentWrite } from '../../support/hooks';
import { messageBursts } from '../support/bursts';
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

export function editScenarios(window) {
  describe("Claude Code's edits", () => {
    requires(claudeCodeNeeds());

    test('one shows inline and as a diff, is altered and approved, and lands exactly so', async () => {
      const { world, ui } = window;
      world.write({ 'src/cart.js': cart });
      await ui.openFile(world.path('src/cart.js'));
      await ui.showAirlock();
      const agent = runClaudeCode(world, edit(world, 'src/cart.js', 'item.price', 'item.price * item.count'));

      await expect.poll(ui.proposedWords).toContain('* item.count');
      await expectText(ui.statusBar).toContain('1 waiting');
      await expectText(ui.view('Reviews')).toMatch(/cart\.js\s*\+1 −1[^]*Prices reach customers/);
      await ui.screenshot('one-hunk');
      await ui.clickLens('Edit');
      await expectText(ui.threads).toContain('claude-code: Do the task · Prices reach customers.');
      await ui.screenshotInEachLook('diff');
      await ui.retype(ui.line('item.count', ui.proposal), 'const net = sum(items.map(linePrice));');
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
      await expectCount(ui.lens(/./)).toBe(0);

      await ui.clickRow('Activity', 'write src/cart.js');
      await expectText(ui.webview.getByRole('tabpanel')).toMatch(/modified by [^]*linePrice/);
      await ui.rowAction('Activity', 'write src/cart.js', 'Go to Rule');
      await expectText(ui.page.locator('.statusbar')).toContain('Ln 4,');
    });

    test('a new file is announced, denied with a reason, and can still be applied with what was typed', async () => {
      const { world, ui } = window;
      await ui.command('File: Focus on Files Explorer');
      const name = '[x](command:y) $(bug).txt';
      const agent = runClaudeCode(world, [write(world, name, 'hello\n')]);
      await expectText(ui.notifications).toContain(`wants to create ${name}`);
      expect(await ui.notifications.locator('a, .codicon').allInnerTexts()).toEqual([
        'Review',
        'Stop Notifying',
      ]);

      await ui.notifications.getByText('Review', { exact: true }).click();
      await ui.retype(ui.line('hello', ui.proposal), 'hello, typed');
      await ui.command('Airlock: Deny');
      await ui.answer('Deny', 'Keep the root tidy');
      expect((await agent).told[0]).toContain('Keep the root tidy');
      expect(world.exists(name)).toBe(false);
      await expectCount(ui.tabs).toBe(0);

      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Set aside');
      await ui.rowAction('Reviews', '[x]', 'Apply');
      await expect.poll(() => world.exists(name) && world.read(name)).toBe('hello, typed\n');
      await ui.clickRow('Reviews', 'Set aside');
    });

    test('an answer for the session covers the scope that the person typed, and no more', async () => {
      const { world, ui } = window;
      const names = ['guide/a.md', 'guide/b.md', 'elsewhere.md'];
      const agent = runClaudeCode(
        world,
        names.map((name) => write(world, name, 'text\n')),
      );
      await ui.showAirlock();
      await (await ui.stillRow('Reviews', /^a\.md/)).click({ button: 'right' });
      await ui.menuItem('Approve for This Session…');
      await expect.poll(() => ui.quickInput.locator('input[type=text]').inputValue()).toContain('guide');
      await ui.answer('Approve for this session', 'guide');

      await expect.poll(() => world.exists('guide/b.md')).toBe(true);
      await ui.rowAction('Grants', 'write guide', 'Make This a Rule…');
      await expectText(ui.quickInput).toContain('Make a rule: write guide');
      await ui.screenshot('grants');
      await ui.page.keyboard.press('Escape');
      await ui.rowAction('Grants', 'write guide', 'Revoke');
      await expect.poll(() => world.airlockJson(['grant', 'list'])).toEqual([]);

      await ui.rowAction('Reviews', 'elsewhere.md', 'Deny…');
      await ui.answer('Deny', '');
      await agent;
      expect(names.map(world.exists)).toEqual([true, true, false]);
    });

    test('comments on lines are sent back, and the agent gets each with its file and line', async () => {
      const { world, ui } = window;
      world.write({ 'src/till.js': cart });
      const agent = runClaudeCode(world, edit(world, 'src/till.js', 'item.price', 'item.price * item.count'));
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'till.js');
      await ui.untilAnswerable();
      await ui.comment(ui.line('item.count', ui.proposal), 'The field is called quantity.');
      await expectText(ui.row('Reviews', 'till.js')).toContain('1 comment');
      await ui.screenshot('comment');

      await ui.moreAnswers('Show Changes');
      await expectCount(ui.lens('Send Back with 1 Comment')).toBe(1);
      await expectText(ui.threads).toContain('The field is called quantity.');
      await ui.comment(ui.line('return net'), 'Round this.');
      await ui.screenshot('comments-inline');
      await ui.tabAction('Send Back with Comments');
      const { told } = await agent;
      expect(told[1]).toMatch(/src\/till\.js:5 .*called quantity\.\n.*src\/till\.js:6 .*Round this\./);
      expect(world.read('src/till.js')).toBe(cart);
    });

    test('a busy window shows the whole of a banner and of a comment', async () => {
      const { world } = window;
      world.write({ 'src/busy.js': cart });
      const bursts = messageBursts();
      const busy = await window.openSecondWindow(bursts.attach);
      onTestFinished(() => busy.page.close());
      const agent = agentWrite(world, 'src/busy.js', cart.replace('item.price', 'item.cost'));
      await busy.showAirlock();
      const row = await busy.stillRow('Reviews', 'busy.js');

      bursts.start();
      await row.click();
      await expectText(busy.threads).toContain('Prices reach customers.');
      await busy.comment(busy.line('item.cost', busy.proposal), 'It is called price.');
      await expectText(busy.threads).toContain('Goes to claude-code with your answer');
      await busy.tabAction('Send Back with Comments');
      expect((await agent).told).toContain('It is called price.');
    });

    test('an approval first shows a change that is out of sight, and asks about a comment that was not added', async () => {
      const { world, ui } = window;
      const long = Array.from({ length: 300 }, (_, index) => `row ${index + 1}.\n`).join('');
      world.write({ 'long.txt': long });
      await ui.openFile(world.path('long.txt'));
      const agent = runClaudeCode(world, edit(world, 'long.txt', 'row 250.', 'row 250, changed.'));
      await ui.tabButton('Approve').waitFor();
      await ui.pressAnswer('Alt+y');
      await expectText(ui.cursor).toContain('Ln 250');
      expect(world.read('long.txt')).toBe(long);

      await ui.showAirlock();
      await ui.clickRow('Reviews', 'long.txt');
      await ui.line('changed', ui.proposal).click();
      await ui.command('Airlock: Comment on This Line');
      await ui.threads.locator('.comment-form .monaco-editor.focused').waitFor();
      await ui.page.keyboard.insertText('Half a thought');
      await ui.tabAction('Approve');
      await expectText(ui.dialog).toContain('Half a thought');
      await ui.confirm('Answer Without It');
      await agent;
      expect(world.read('long.txt')).toContain('changed');
    });

    test('typing outlives a new revision, and the byte-order mark and line endings are kept', async () => {
      const { world, ui } = window;
      const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
      world.write({ 'dos.txt': windows(lines) });
      const agent = runClaudeCode(world, edit(world, 'dos.txt', 'six', 'n=5'));
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'dos.txt');
      await ui.retype(ui.line('n=5', ui.proposal), 'n=7');

      world.write({ 'dos.txt': windows(lines.replace('one', 'saved meanwhile')) });
      await ui.tabAction('Approve');
      await expectText(ui.proposal).toMatch(/saved meanwhile/);
      await ui.tabAction('Approve');
      await agent;
      expect(world.read('dos.txt')).toBe(
        windows(lines.replace('one', 'saved meanwhile').replace('six', 'n=7')),
      );
    });

    test('a conflict cannot be approved until it is edited', async () => {
      const { world, ui } = window;
      world.write({ 'clash.txt': 'word\n' });
      await ui.openFile(world.path('clash.txt'));
      const agent = agentWrite(world, 'clash.txt', 'theirs\n');
      await expect.poll(ui.proposedWords).toBe('theirs');
      await ui.retype(ui.editor.locator('.view-line').first(), 'mine');
      await ui.page.keyboard.press('ControlOrMeta+s');
      await expectCount(ui.lens('Resolve the marked conflicts')).toBe(1);
      await ui.takeItIn();

      await ui.command('Airlock: Approve');
      await expectText(ui.notifications).toContain('clash.txt has conflicts');
      await ui.page.locator('.notifications-toasts').getByRole('button', { name: 'Troubleshoot' }).click();
      await expectCount(ui.line('You and the agent changed the same lines')).toBe(1);
      await ui.command('View: Close Editor');
      await ui.line('=======', ui.proposal).click();
      await ui.page.keyboard.press('ControlOrMeta+a');
      await ui.page.keyboard.type('both\n');
      await ui.tabAction('Approve');
      await agent;
      expect(world.read('clash.txt')).toBe('both\n');
    });

    test('typing stays, read-only, when someone else denies the review', async () => {
      const { world, ui } = window;
      const agent = agentWrite(world, 'late.txt', 'proposed\n');
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'late.txt');
      await ui.retype(ui.line('proposed', ui.proposal), 'my words');
      const [{ id }] = await world.airlockJson(['review', 'list']);
      await world.airlock(['review', 'deny', id]);
      await agent;

      await expectText(ui.notifications).toContain('What you typed stays');
      await expectCount(ui.tabs.locator('[class*=iconBadge]')).toBe(1);
      await ui.page.keyboard.type('more');
      await expectText(ui.page.locator('.monaco-editor-overlaymessage')).toContain('read-only');
      await expectText(ui.proposal.locator('.view-line')).toMatch(/^my words$/m);
      expect(world.exists('late.txt')).toBe(false);
    });
  });
}
