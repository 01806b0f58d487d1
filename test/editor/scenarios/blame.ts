import { describe, expect, test } from 'vitest';
import { agentWrite, sendPrompt } from '../../support/hooks';
import { expectText } from '../support/workbench';

export function blameScenarios(window) {
  describe('from a line to its cause', () => {
    test('a moved line names its prompt, and a rewind from there keeps an edit and is undone', async () => {
      const { world, ui } = window;
      const name = 'notes/cart.txt';
      const [start, tax, end] = [
        'export function total(cart) {\n',
        '  const tax = 0.2;\n',
        '  return sum(cart);\n}\n',
      ];
      world.write({ [name]: start + end });
      await sendPrompt(world, 'Add **tax** to the [cart](command:x) $(bug)', 'blamed');
      await agentWrite(world, name, start + tax + end, 'blamed');
      await sendPrompt(world, 'Document the cart', 'blamed');
      await agentWrite(world, name, `/** Adds up a cart. */\n${start}${tax}${end}`, 'blamed');
      await agentWrite(world, 'notes/cart.md', '# Cart\n', 'blamed');
      await ui.openFile(world.path(name));
      await ui.page.keyboard.insertText('// mine\n');

      await ui.line('const tax').locator('span span').first().hover();
      await expectText(ui.hover).toContain('Add **tax** to the [cart](command:x) $(bug)');
      await expectText(ui.hover).toContain('Not reviewed: allowed by rule notes');
      await ui.screenshot('blame-hover');
      await ui.page.keyboard.press('Control+s');
      await expect.poll(() => world.read(name)).toContain('// mine');
      const before = world.read(name);

      await ui.line('Adds up').click();
      await ui.command('Airlock: Show Who Wrote This Line');
      await expectText(ui.quickInput).toMatch(/Line 2 · Written by claude-code[^]*Document the cart/);
      await ui.screenshot('blame-line');
      await ui.page.keyboard.press('Escape');

      await ui.command('Airlock: Rewind to Before a Prompt…');
      await ui.pick(world.workspace);
      await expectText(ui.quickInput).toMatch(/Document the cart[^]*changed 2 files[^]*Add \*\*tax/);
      await ui.screenshot('rewind-prompts');
      await ui.page.keyboard.press('Escape');

      await ui.line('const tax').locator('span span').first().hover();
      await ui.hover.getByText('Rewind to Before This Prompt').click();
      await expectText(ui.dialog).toMatch(
        /3 calls[^]*notes\/cart.md[^]*Your own edits stay in notes\/cart.txt/,
      );
      await ui.screenshot('rewind-dialog');
      await ui.confirm('Rewind');
      await expect.poll(() => world.read(name)).toBe(`// mine\n${start}${end}`);
      expect(world.exists('notes/cart.md')).toBe(false);

      await ui.page.getByRole('button', { name: 'Undo Rewind' }).click();
      await expectText(ui.dialog).toContain('Bring back the changes to 2 files');
      await ui.screenshot('rewind-undo');
      await ui.confirm('Undo');
      await expect.poll(() => world.read(name)).toBe(before);
    });
  });
}
