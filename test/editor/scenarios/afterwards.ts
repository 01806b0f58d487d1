import { describe, expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { expectCount, expectText } from '../support/workbench';

export function afterwardsScenarios(window) {
  describe('after a change has landed', () => {
    requires(needs.bubblewrap());

    test('its lines are marked and name the call, and hunks are accepted or reverted', async () => {
      const { world, ui } = window;
      world.write({ 'notes/plan.txt': 'old top\n1\n2\n3\n4\n5\n6\n7\n8\nold bottom\n' });
      await world.airlock(['run', '--agent', 'planner', '--', 'sed', '-i', 's/old/new/', 'notes/plan.txt']);
      await ui.showAirlock();
      await ui.openFile(world.path('notes/plan.txt'));
      await expectCount(ui.editor.locator('.glyph-margin-widgets [class*=TextEditorDecorationType]')).toBe(2);
      await ui.line('new top').locator('span span').first().hover();
      await expectText(ui.hover).toContain('Written by planner');
      await ui.screenshot('marks');
      await ui.hover.getByText('Show the Call').click();
      await expectText(ui.webview.getByRole('tabpanel')).toContain('s/old/new/');

      await ui.clickRow('Changes', 'plan.txt');
      await ui.line('new bottom', ui.proposal).click();
      await ui.screenshot('changes');
      await ui.tabAction('Revert the Hunk at the Cursor');
      await ui.confirm('Revert');
      await expect.poll(() => world.read('notes/plan.txt')).toMatch(/^new top[^]*old bottom\n$/);
      await ui.rowAction('Changes', 'plan.txt', 'Accept');
      await expectText(ui.view('Changes')).not.toContain('plan.txt');
      expect(world.read('notes/plan.txt')).toMatch(/^new top/);
    });

    test('a file is reverted from Changes, and a call is undone from Activity', async () => {
      const { world, ui } = window;
      await ui.showAirlock();
      const [reverted, undone] = ['reverted.txt', 'undone.txt'];
      await world.airlock(['run', '--', 'sh', '-c', `mkdir -p notes; echo x > notes/${reverted}`]);
      await ui.rowAction('Changes', reverted, 'Revert');
      await ui.confirm('Revert');
      await expect.poll(() => world.exists(`notes/${reverted}`)).toBe(false);

      await world.airlock(['run', '--', 'sh', '-c', `mkdir -p notes; echo x > notes/${undone}`]);
      expect(world.exists(`notes/${undone}`)).toBe(true);
      await ui.rowAction('Activity', undone, "Undo a Call's Changes");
      await ui.confirm('Undo');
      await expect.poll(() => world.exists(`notes/${undone}`)).toBe(false);
      const row = ui.row('Activity', undone);
      await expectText(row).toContain('undone · ');
      await row.hover();
      await expectCount(row.getByRole('button', { name: 'Show Diff' })).toBe(1);
      await expectCount(row.getByRole('button', { name: 'Undo' })).toBe(0);
      await ui.rowAction('Activity', undone, "Redo a Call's Changes");
      await ui.confirm('Redo');
      await expect.poll(() => world.exists(`notes/${undone}`)).toBe(true);
    });

    test('Undo after a revert names the call that it takes back, and brings nothing back', async () => {
      const { world, ui } = window;
      await ui.showAirlock();
      await world.airlock([
        'run',
        '--',
        'sh',
        '-c',
        'mkdir -p notes; echo x | tee notes/first.txt notes/1.txt',
      ]);
      await world.airlock(['run', '--', 'sh', '-c', 'echo x > notes/second.txt']);
      await ui.rowAction('Changes', 'second.txt', 'Revert');
      await ui.confirm('Revert');
      await expect.poll(() => world.exists('notes/second.txt')).toBe(false);
      await ui.command("Airlock: Undo a Call's Changes");
      await ui.pick(world.workspace);
      await expectText(ui.dialog).toContain('notes/first.txt');
      await ui.screenshot('undo-dialog');
      await ui.confirm('Undo');
      await expect.poll(() => world.exists('notes/first.txt')).toBe(false);
      expect(world.exists('notes/second.txt')).toBe(false);
    });
  });
}
