import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { callWrite } from '../../support/hooks';
import { expectCount, expectText } from '../support/workbench';

export function setUpScenarios(window) {
  const other = (...names) => join(window.world.base, 'other', ...names);

  describe('the second folder', () => {
    test('set-up ticks the agents that it finds, and connects those that stay ticked', async () => {
      const { world, ui } = window;
      world.write({ '~/.gemini/settings.json': '{ "theme": "mine" }', '~/.cursor/argv.json': '{}' });
      await ui.command('Airlock: Set Up This Folder');
      await ui.pick(other());
      await ui.pick('Let ordinary edits land');
      const ticked = ui.quickInput.locator('.monaco-list-row[aria-checked=true]');
      await expectText(ticked).toMatch(/^Claude Code.*\nGemini CLI.*\nCursor.*$/);
      await expectText(ui.quickInput).toMatch(/Codex.*not found on this machine/);
      await ui.screenshot('set-up-agents');
      await ui.pick('Cursor');
      await expectCount(ticked).toBe(2);
      await ui.quickInput.getByRole('button', { name: 'OK', exact: true }).click();
      await ui.pick(/Write \d files/);

      await expectText(ui.notifications).toContain('Airlock is set up');
      const gemini = JSON.parse(world.read('~/.gemini/settings.json'));
      expect(gemini).toMatchObject({ theme: 'mine', hooks: { BeforeTool: [{}] } });
      expect(world.exists('~/.cursor/hooks.json')).toBe(false);
      expect(await world.airlockJson(['check', 'write', 'a.txt'], { cwd: other() })).toMatchObject([
        { effect: 'allow' },
      ]);
    });

    test("an agent's review does not open in place of a sample that the policy denies", async () => {
      const { world, ui } = window;
      const cwd = other();
      world.write({ [other('.airlock/policy.yaml')]: 'version: 1\ndefaults: { write: deny }\n' });
      await world.airlock(['policy', 'trust', '--yes'], { cwd });
      await ui.showAirlock();
      await ui.command('Airlock: Try a Sample Review');
      await ui.pick(cwd);
      await expect.poll(() => world.airlockJson(['trace'], { cwd })).toMatchObject([{ outcome: 'denied' }]);

      const write = callWrite(world, 'unasked.md', 'text\n');
      await ui.rowAction('Reviews', 'unasked.md', 'Deny…');
      await ui.quickInput.getByText('Deny: create unasked.md').waitFor();
      expect(await ui.tabs.count()).toBe(0);
      await ui.answer('Deny', '');
      await write;
    });
  });
}
