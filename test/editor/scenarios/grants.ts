import { describe, expect, test } from 'vitest';
import { callTool, callWrite } from '../../support/hooks';
import { expectCount, expectText } from '../support/workbench';

export function grantScenarios(window) {
  describe('grants and breaks', () => {
    test('answers for a while and for always are listed with reason, approver and time left', async () => {
      const { world, ui } = window;
      await ui.showAirlock();
      const brief = callWrite(world, 'drafts/a.md', 'text\n');
      await ui.clickRow('Reviews', 'a.md');
      await ui.moreAnswers('Approve for a While…');
      await expect.poll(() => ui.quickInput.locator('input[type=text]').inputValue()).toBe('drafts/a.md');
      await ui.answer('Approve for a while', 'drafts');
      await ui.pick('30 minutes');
      await brief;

      const lasting = callWrite(world, 'wiki/a.md', 'text\n');
      await ui.clickRow('Reviews', 'wiki');
      await ui.moreAnswers('Approve Always…');
      await ui.answer('Approve always', 'wiki');
      await ui.screenshot('approve-always');
      await ui.answer('why?', 'Only prose');
      await lasting;
      expect((await callWrite(world, 'wiki/b.md', '', { session_id: 'later' })).decision).toBe('allow');

      const [{ approver }] = await world.airlockJson(['grant', 'list']);
      await expectText(ui.row('Grants', 'write drafts')).toMatch(
        RegExp(`2\\d min left · ${approver} · answer to`),
      );
      await expectText(ui.row('Grants', 'write wiki')).toContain(`always · ${approver} · Only prose`);
      await ui.screenshot('grants-listed');
      await ui.rowAction('Grants', 'write wiki', 'Revoke');
      await expectText(ui.view('Grants')).not.toContain('wiki');
      await ui.rowAction('Grants', 'write drafts', 'Revoke');
      await expectCount(ui.view('Grants')).toBe(0);
    });

    test('the lunch switch lands a waiting edit, shows, and is revoked as a grant is', async () => {
      const { world, ui } = window;
      await ui.showAirlock();
      const waiting = callWrite(world, 'menu.md', 'soup\n');
      await expectText(ui.statusBar).toContain('1 waiting');
      await ui.command('Airlock: Go to Lunch');
      await ui.pick(world.workspace);
      await ui.pick('1 hour');
      expect((await waiting).decision).toBe('allow');
      await expectText(ui.statusBar).toContain('lunch until');
      await expectText(ui.row('Grants', 'Every reversible edit')).toMatch(/5\d min left/);
      await ui.screenshot('lunch');
      await ui.rowAction('Grants', 'Every reversible edit', 'Revoke');
      await expectText(ui.statusBar).not.toContain('lunch');
    });

    test('a pause shows in the status bar, whose menu resumes', async () => {
      const { world, ui } = window;
      const read = async () => (await callTool(world, 'Read', { file_path: world.path('.env') })).decision;
      await ui.showAirlock();
      await ui.command('Airlock: Pause…');
      await ui.pick(world.workspace);
      await ui.pick('15 minutes');
      await expectText(ui.statusBar).toContain('paused until');
      expect(await read()).toBeUndefined();
      await expectText(ui.row('Activity', 'claude-code/Read')).toContain('not judged');
      await ui.statusBar.click();
      await expectText(ui.quickInput).toMatch(/Claude Code: seen working\s+Not governed while/);
      await ui.screenshot('paused');
      await ui.pick('Paused until');
      await expectText(ui.statusBar).not.toContain('paused');
      expect(await read()).toBe('deny');
    });
  });
}
