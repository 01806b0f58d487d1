import { describe, expect, test } from 'vitest';
import { draftsOf, startDrafting } from '../../../support/drafts';
import { waitingReviews } from '../../support/agent';
import { expectCount, expectText } from '../../support/workbench';
import { changedIn, SHELL_PROMPT, SHOP, useShop } from './shop';

const CART = SHOP['src/cart.js'].replace('item.price', 'item.price * (item.quantity ?? 1)');

export function growingScenarios(window) {
  describe('a growing draft', () => {
    test('shows its files, diff and calls as they come, and can be tried, exported and discarded', async () => {
      const { world, ui } = window;
      const agent = await startDrafting(world, [], 'Raise the tax');
      await ui.showAirlock();
      await expectText(ui.row('Drafts', 'Raise the tax')).toContain('running · no changes yet');
      await agent.write('src/tax.js', 'export const TAX = 0.21;\n');
      await ui.clickRow('Drafts', /^tax\.js/);
      await expectText(ui.proposal).toContain('0.21');
      await agent.run('sed -i s/21/25/ src/tax.js');
      await expectText(ui.proposal).toContain('0.25');
      await ui.row('Drafts', 'sed -i s/21/25/').waitFor();
      await ui.screenshot('draft-growing');

      await ui.rowAction('Drafts', 'Raise the tax', 'Try a Draft in a Terminal');
      await expectText(ui.terminal).toContain('this shell sees');
      await ui.typeInTerminal(SHELL_PROMPT, 'cat src/tax.js');
      await expectText(ui.terminal).toContain('TAX = 0.25');
      await ui.screenshot('draft-tried');
      await ui.command('Terminal: Kill All Terminals');

      await ui.rowMenu('Drafts', 'Raise the tax', 'Export a Draft as a Patch');
      await expect.poll(() => ui.quickInput.locator('input[type=text]').inputValue()).toMatch(/\.patch$/);
      await ui.answer('Export the draft', world.path('~/tax.patch'));
      await expect
        .poll(() => world.exists('~/tax.patch') && world.read('~/tax.patch'))
        .toContain('+export const TAX = 0.25;');
      expect(world.git('apply', '--numstat', '--check', world.path('~/tax.patch'))).toBe(
        '1\t1\tsrc/tax.js\n',
      );

      await ui.rowMenu('Drafts', 'Raise the tax', 'Discard a Draft');
      await ui.confirm('Discard');
      await expectCount(ui.tabs).toBe(0);
      expect((await agent.run('cat src/tax.js')).told).toMatch(/discarded your draft[^]*TAX = 0\.2;/);
      await agent.leave();
      await expectCount(ui.view('Drafts')).toBe(0);
      expect(changedIn(world)).toBe('');
    });

    test('is reviewed before its turn ends, and the agent goes on from what landed', async () => {
      const { world, ui } = window;
      useShop(window);
      const agent = await startDrafting(world, [], 'Write two notes');
      await agent.write('one.txt', 'one\n');
      await ui.showAirlock();
      await ui.row('Drafts', /^one\.txt/).waitFor();
      await ui.rowAction('Drafts', 'Write two notes', 'Review a Draft Now');
      await ui.retype(ui.line('one', ui.proposal), 'mine');
      await ui.screenshot('draft-early');
      await ui.tabAction('Approve');
      await expect.poll(() => changedIn(world)).toBe('?? one.txt\n');
      await agent.run('cp one.txt two.txt');
      await ui.row('Drafts', /^two\.txt/).waitFor();
      await ui.rowAction('Drafts', 'Write two notes', 'Review a Draft Now');
      await ui.comment(ui.line('mine', ui.proposal), 'This is a copy.');
      await agent.run('echo more >> two.txt');
      const stopped = agent.stop();

      await ui.page.locator('.notifications-toasts').getByRole('button', { name: 'Open It' }).click();
      await expectText(ui.proposal).toContain('more');
      await expectText(ui.threads).toContain('This is a copy.');
      await ui.moreAnswers('Deny and Set Aside');
      await ui.answer('Deny and set aside', 'One is enough.');
      await stopped;
      await agent.leave();
      expect([changedIn(world), await draftsOf(world)]).toEqual(['?? one.txt\n', []]);
    });

    test('that is sent back after its agent has exited says so, and waits', async () => {
      const { world, ui } = window;
      const prompt = 'The cart ignores quantities. Fix that, and test it.';
      const agent = await startDrafting(world, [], prompt);
      await agent.write('src/cart.js', CART);
      await agent.run("echo 'assert.equal(total([{ price: 5, quantity: 2 }]), 12);' >> test/cart.test.js");
      await agent.run('npm test');
      const closing =
        'Each price is now multiplied by its quantity, and [a test](command:airlock.approve) <b>covers</b> it.';
      const stopped = agent.conversation.send('Stop', { last_assistant_message: closing });
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'The cart ignores');
      await expectText(ui.threads).toContain(closing);
      await ui.comment(ui.line('?? 1', ui.proposal), 'Say why it counts once.');
      await ui.threads.getByText('Show all of this').click();
      await expectText(ui.editor).toMatch(/Fix that, and test it[^]*multiplied[^]*npm test[^]*No host/);
      await ui.screenshot('draft-account');
      await agent.leave();
      await stopped;

      await ui.rowAction('Reviews', 'The cart ignores', 'Send Back');
      await expectText(ui.notifications).toContain('claude-code is no longer running');
      await expectText(ui.row('Drafts', 'The cart ignores')).toContain('stopped');
      await ui.screenshot('draft-stopped');
      expect(await waitingReviews(world)).toEqual([]);
      const [{ id }] = await draftsOf(world);
      world.write({ '~/.bashrc': 'PATH=~/.local/bin:$PATH\n' });
      await ui.page.locator('.notifications-toasts').getByRole('button', { name: 'Go On with It' }).click();
      await expectText(ui.terminal).toContain(`working in ${id}`);
      await expect
        .poll(async () => (await draftsOf(world)).map(({ running, files }) => [running, files.length]))
        .toEqual([[false, 3]]);
      await ui.command('Terminal: Kill All Terminals');
      await world.airlock(['draft', 'discard', id]);
    });
  });
}
