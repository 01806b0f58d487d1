import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { TraceStore } from '../../../server/trace/trace-store';
import { claudeCodeNeeds, runClaudeCode } from '../../support/claude-code';
import { callTool } from '../../support/hooks';
import { requires } from '../../support/machine';
import { traceSettings } from '../../support/trace/events';
import { MARKUP, recordSample } from '../../support/trace/sample';
import { expectCount, expectText } from '../support/workbench';

const cart = 'export function total(items) {\n  return sum(items);\n}\n';

/** Records a past session. The daemon must not have started yet. */
export async function recordEarlierSession(world) {
  const store = new TraceStore(world.airlockHome, () => traceSettings());
  await recordSample(store, world.workspace, 'earlier', Date.now() - 3_600_000);
  await store.close();
}

export function traceScenarios(window) {
  async function show(command) {
    await window.ui.command(`Airlock: ${command}`);
    await window.ui.pick(window.world.workspace);
  }

  describe('the Trace panel', () => {
    requires(claudeCodeNeeds());
    const parts = () => ({
      selected: window.ui.webview.getByRole('listbox').getByRole('option', { selected: true }),
      details: window.ui.webview.getByRole('tabpanel'),
    });

    test('opens a past session on its first problem, and follows the theme', async () => {
      const { ui } = window;
      const { selected, details } = parts();
      await show('Show Trace');
      await expectText(selected).toMatch(/denied\s+read\s+\.env/);
      await expectText(ui.webview.locator('.lane')).toContain('claude-code/Explore');
      await expectText(ui.webview.getByRole('listbox')).toContain(MARKUP.slice(0, 37));
      await expectCount(ui.webview.locator('img')).toBe(0);

      await expectText(details).toMatch(/Asked\s+Add a discount[^]*Reached\s+api\.example\.com/);
      await ui.screenshotInEachLook('trace-summary');

      await ui.webview.locator('.mark.waiting').click();
      await expectText(details).toContain('modified by dev after 21 s');
      await expectText(details.locator('.added .syntax-keyword')).toContain('return');
      for (const [name, theme, className, bodyClass] of [
        ['light', 'Light Modern', 'vs', 'vscode-light'],
        ['contrast', 'Dark High Contrast', 'hc-black', 'vscode-high-contrast'],
        ['dark', 'Dark Modern', 'vs-dark', 'vscode-dark'],
      ]) {
        await ui.setTheme(theme, className);
        await ui.webview.locator(`body.${bodyClass}`).waitFor();
        await ui.screenshot(`trace-${name}`);
      }
    });

    test('exports a report, and is back in its place after a reload', async () => {
      const { world, ui } = window;
      await show('Show Trace');
      await ui.webview.getByRole('button', { name: '1 partly denied' }).click();
      await expectCount(ui.webview.locator('.row.call')).toBe(1);
      await ui.webview.locator('.row.call').click();
      await expectText(parts().details).toMatch(/npm test[^]*Refused: net metrics/);
      await Promise.all([ui.page.waitForEvent('load'), ui.command('Developer: Reload Window')]);
      await ui.statusBar.filter({ hasNotText: 'starting' }).waitFor({ timeout: 120_000 });
      await expectText(parts().details).toMatch(/npm test[^]*Refused: net metrics/);
      await expectCount(ui.webview.locator('.row.call')).toBe(1);
      await ui.screenshotInEachLook('trace-connections');

      await ui.webview.getByRole('button', { name: 'Export' }).click();
      await expect.poll(() => ui.quickInput.locator('input[type=text]').inputValue()).toContain('discounts');
      await ui.quickInput.getByRole('button', { name: 'OK' }).click();
      await expectText(ui.notifications).toContain('Exported trace-discounts.html');
      expect(world.read('~/trace-discounts.html')).toContain('<h1>discounts</h1>');
    });

    test('follows a running agent, and leads to its alerts, its rule and Undo', async () => {
      const { world, ui } = window;
      const { selected, details } = parts();
      world.write({ 'src/cart.js': cart });
      const file_path = world.path('src/cart.js');
      let goOn;
      const watching = new Promise((resolve) => (goOn = resolve));
      const agent = runClaudeCode(world, [
        { tool: 'Read', input: { file_path } },
        { tool: 'Read', input: { file_path: world.path('.env') }, before: () => watching },
        { tool: 'Bash', input: { command: 'cat .env' } },
        { tool: 'Edit', input: { file_path, old_string: 'sum(items)', new_string: 'sum(items) * 0.9' } },
      ]);
      await expect.poll(() => world.airlockJson(['trace', '--since', '10m'])).toHaveLength(1);
      await show('Show Trace');
      await expectText(selected).toMatch(/executed\s+read\s+src\/cart\.js/);
      await expectText(ui.webview.locator('.row.prompt')).toBe('Do the task');

      goOn();
      await expectText(selected).toMatch(/write\s+src\/cart\.js\s+waiting for a person/);
      await ui.screenshot('trace-waiting');
      const [{ id }] = await world.airlockJson(['review', 'list']);
      const mine = join(world.base, 'mine.js');
      world.write({ [mine]: cart.replace('sum(items)', 'sum(items) * (1 - discount)') });
      await world.airlock(['review', 'approve', id, '--replace', `src/cart.js=${mine}`]);
      await agent;
      await expectText(ui.webview.locator('.counts')).toMatch(
        /4 calls\s+✓\s*1 executed\s+✎\s*1 modified\s+✕\s*2 denied/,
      );

      const alerts = ui.page.locator('.statusbar-item[id$="airlock.alerts"]');
      await expectText(alerts).toContain('2 agent alerts');
      await expectText(ui.notifications).not.toContain('.env');
      await alerts.click();
      await expectText(details).toContain('.env was refused to Read, and then tried with cat.');
      await expectCount(alerts).toBe(0);
      await ui.screenshot('trace-alerts');

      await ui.webview.locator('.row.call', { hasText: 'modified' }).click();
      await expectText(details).toMatch(/Proposed[^]*0\.9[^]*Landed[^]*1 - discount/);
      await ui.screenshot('trace-live');
      await details.getByRole('button', { name: 'Undo' }).click();
      await ui.confirm('Undo');
      await expectText(details).toContain('Its changes were taken back.');
      expect(world.read('src/cart.js')).toBe(cart);

      await ui.webview.getByRole('listbox').press('Home');
      await ui.webview.getByRole('button', { name: '2 denied' }).click();
      await expectCount(ui.webview.locator('.row.call')).toBe(2);
      await ui.webview.getByRole('listbox').press('ArrowDown');
      await details.getByRole('button', { name: 'policy.yaml:4' }).first().click();
      await expectText(ui.page.locator('.statusbar')).toContain('Ln 4,');
      await expectText(ui.activeTab).toBe('policy.yaml');

      const policy = world.read('.airlock/policy.yaml');
      world.write({ '.airlock/policy.yaml': `# One more line.\n${policy}` });
      await expectText(ui.editor).toContain('One more line');
      await ui.showAirlock();
      await ui.rowAction('Activity', 'read .env', 'Go to Rule');
      await expectText(ui.activeTab).toBe('policy (as it was).yaml');
      await expectText(ui.cursor).toContain('Ln 4,');
      await ui.screenshotInEachLook('trace-rule');
      world.write({ '.airlock/policy.yaml': policy });
      expect(await world.airlock(['trace', 'verify'])).toMatchObject({ status: 0 });
    });

    test('follows a chain of subagents back to its start, and tells a pause from judged work', async () => {
      const { world, ui } = window;
      const { selected, details } = parts();
      const call = (tool, input, agent_type?) =>
        callTool(world, tool, input, { session_id: 'chain', agent_id: agent_type, agent_type });
      const read = (name, by?) => call('Read', { file_path: world.path(name) }, by);
      await call('Agent', { subagent_type: 'Plan', prompt: 'Plan the discount' });
      await call('Agent', { subagent_type: 'Explore', prompt: 'Find the cart' }, 'Plan');
      await read('src/cart.js', 'Explore');
      await read('README.md', 'Explore');
      await world.airlock(['pause', '--for', '15m']);
      await read('.env');
      await world.airlock(['pause', '--end']);

      await show('Show Trace');
      await ui.webview.locator('.row.call', { hasText: 'unjudged' }).click();
      await expectText(details).toContain('Not judged');
      await expectText(selected).toMatch(/unjudged\s+read\s+\.env/);
      await ui.screenshot('trace-pause');
      await ui.page.locator('.statusbar-item[id$="airlock.alerts"]').click();
      await expectText(details).toContain('A try at credentials');

      await ui.webview.locator('.row.call', { hasText: 'README.md' }).click();
      await expectText(selected).toMatch(/denied\s+read\s+README\.md\s+by Explore/);
      await ui.screenshot('trace-subagents');
      const startedIn = details.getByRole('button', { name: 'Show the call that started it' });
      await startedIn.click();
      await expectText(selected).toMatch(/delegate\s+Explore\s+by Plan/);
      await expectText(details.getByRole('heading', { level: 2 })).toContain('delegate Explore');
      await startedIn.click();
      await expectText(selected).toMatch(/delegate\s+Plan$/);
    });

    test('Show Alerts opens on the alerts although none is new', async () => {
      const { ui } = window;
      await show('Show Alerts');
      await expectText(ui.webview.getByRole('tab', { selected: true })).toBe('Alerts');
    });

    test("a preset's rule opens in the preset", async () => {
      const { world, ui } = window;
      await callTool(world, 'Read', { file_path: world.path('.env.local') }, { session_id: 'preset' });
      await show('Show Trace');
      await ui.webview.locator('.row.call', { hasText: '.env.local' }).click();
      await parts()
        .details.getByRole('button', { name: /^airlock:recommended:/ })
        .click();
      await expectText(ui.activeTab).toBe('airlock:recommended.yaml');
      await expectText(ui.editor).toContain('name: env-files');
    });
  });
}
