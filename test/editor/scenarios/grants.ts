import { describe, expect, onTestFinished, test } from 'vitest';
import { callTool, callWrite, POLICY } from '../../support/hooks';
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
        RegExp(`(30|2\\d) min left · ${approver} · answer to`),
      );
      await expectText(ui.row('Grants', 'write wiki')).toContain(`always · ${approver} · Only prose`);
      await ui.screenshot('grants-listed');
      await ui.rowAction('Grants', 'write wiki', 'Revoke');
      await expectText(ui.view('Grants')).not.toContain('wiki');
      await ui.rowAction('Grants', 'write drafts', 'Revoke');
      await expectCount(ui.view('Grants')).toBe(0);
    });

    test('what a command missed shows in the status bar, and one action shows what opens it and adds that', async () => {
      const { world, ui } = window;
      world.write({ '~/prices/list.txt': 'beside\n', 'prices.sh': 'cat ~/prices/list.txt\n' });
      const env = { SHOP_TOKEN: 'decoy-5c1e' };
      const missed = ui.page.locator('.statusbar-item[id$="airlock.missed"]');
      const policy = world.read(POLICY);
      onTestFinished(async () => {
        world.write({ [POLICY]: policy });
        await world.airlock(['policy', 'trust', '--yes']);
      });
      async function run(command) {
        const { input } = await callTool(world, 'Bash', { command }, { session_id: 'misses' });
        return (await world.start('bash', ['-c', input.command], { env }).done).stdout;
      }

      expect(await run('sh prices.sh')).not.toContain('beside');
      await expectText(missed).toMatch(/A command missed .*prices/);
      await missed.click();
      await expectText(ui.dialog).toMatch(/grants "read .*prices" to this session of claude-code/);
      await ui.confirm('Open It');
      await missed.waitFor({ state: 'hidden' });
      expect(await run('sh prices.sh')).toContain('beside');
      await ui.showAirlock();
      await ui.rowAction('Grants', 'prices', 'Revoke');

      expect(await run('cat <<< "[$SHOP_TOKEN]"')).toContain('[]');
      await expectText(missed).toContain('SHOP_TOKEN');
      await missed.click();
      await expectText(ui.dialog).toMatch(/writes into \.airlock\/policy\.yaml:[^]*SHOP_TOKEN/);
      await ui.screenshot('missed-variable');
      expect(world.read(POLICY)).toBe(policy);
      await ui.confirm('Open It');
      await missed.waitFor({ state: 'hidden' });
      expect(await run('cat <<< "[${#SHOP_TOKEN}]"')).toContain('[10]');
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
      await expectText(ui.row('Grants', 'Every reversible edit')).toMatch(/(60|5\d) min left/);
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
      await expectText(ui.row('Activity', 'read .env')).toContain('unjudged');
      await ui.statusBar.click();
      await expectText(ui.quickInput).toMatch(/Claude Code: seen working\s+Not governed while/);
      await ui.screenshot('paused');
      await ui.pick('Paused until');
      await expectText(ui.statusBar).not.toContain('paused');
      expect(await read()).toBe('deny');
    });
  });
}
