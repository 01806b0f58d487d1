import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { claudeCode } from '../../../support/agents/claude-code';
import { draftsOf } from '../../../support/drafts';
import { testTool } from '../../../support/machine';
import { useSite } from '../../../support/servers';
import { waitingReviews } from '../../support/agent';
import { expectCount, expectText } from '../../support/workbench';
import { changedIn, SHOP, useModel, useShop } from './shop';

const PROMPT = 'Count quantities';

export function wholeTaskScenarios(window) {
  test('Claude Code finishes its task unasked, mends it after a comment, and only then do its bytes land', async () => {
    const { world, ui } = window;
    useShop(window);
    const { port } = await useSite();
    await (
      await world.connect()
    ).request('grant/always', {
      folder: world.workspace,
      action: 'net',
      pattern: `localhost:${port}`,
      reason: 'Rates',
    });
    const file_path = world.path('src/cart.js');
    const edit = (old_string, new_string) => ({
      tool: 'Edit',
      input: { file_path, old_string, new_string },
    });
    const run = (command) => ({ tool: 'Bash', input: { command } });
    const { model, env } = await useModel([
      { tool: 'Read', input: { file_path } },
      run(`curl -s localhost:${port}`),
      edit('item.price', 'item.price * item.count'),
      edit('item.count', 'item.quantity'),
      run('test -e missing'),
      run('sed -i s/TAX/tax/ README.md'),
      run('npm test'),
      { end: 'The cart counts quantities now.' },
      edit('net * (1 + TAX)', 'Math.round(net * (1 + TAX))'),
    ]);
    claudeCode.terminal.prepare(world);
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    world.write({
      '~/.bashrc': `export PATH=${dirname(testTool('claude'))}:$PATH ${variables.join(' ')}\n`,
    });

    await ui.showAirlock();
    await ui.command('Airlock: Start an Agent…');
    await expectText(ui.quickInput).toContain('Start an agent in a draft');
    await ui.screenshot('start-an-agent');
    await ui.pick(/^Claude Code/);
    await ui.terminal.getByText('mode on').waitFor({ timeout: 90_000 });
    await ui.typeInTerminal('mode on', PROMPT);
    await ui.row('Reviews', PROMPT).waitFor({ timeout: 120_000 });
    expect([changedIn(world), (await waitingReviews(world)).length]).toEqual(['', 1]);
    await ui.screenshot('draft-arrived');

    await ui.command('View: Hide Panel');
    await ui.clickRow('Reviews', PROMPT);
    await expectText(ui.proposal).toContain('item.price * item.quantity');
    await expectText(ui.threads).toMatch(
      /You asked: Count quantities[^]*It said: The cart counts quantities now/,
    );
    await expectText(ui.threads).toMatch(/test -e missing · failed \(1\)[^]*npm test · passed/);
    await expectText(ui.threads).toMatch(
      /1 command ran after the last edit, and passed[^]*It reached localhost/,
    );
    await ui.screenshot('draft-first-round');
    await ui.comment(ui.line('return net', ui.proposal), 'Round this.');
    await ui.tabAction('Send Back to the Agent');

    await ui.row('Reviews', 'Round 2').waitFor({ timeout: 90_000 });
    expect(model.told[7]).toMatch(/src\/cart\.js:5 .*Round this\./);
    expect(changedIn(world)).toBe('');
    await expectText(ui.view('Reviews')).toContain('No command ran after the last edit');
    await ui.clickRow('Reviews', 'Round 2');
    await expectText(ui.activeTab).toContain('Since the last round');
    await expectText(ui.proposal).toContain('Math.round');
    // The first round's change is on both sides.
    await expectText(ui.editor.locator('.editor.original')).toContain('item.quantity');
    await ui.screenshot('draft-second-round');

    await ui.clickRow('Reviews', PROMPT);
    await ui.tabAction('Approve All Files');
    await expect.poll(() => changedIn(world)).toBe(' M README.md\n M src/cart.js\n');
    expect([world.read('README.md'), world.read('src/cart.js')]).toEqual([
      SHOP['README.md'].replace('TAX', 'tax'),
      SHOP['src/cart.js']
        .replace('item.price', 'item.price * item.quantity')
        .replace('net * (1 + TAX)', 'Math.round(net * (1 + TAX))'),
    ]);
    await expectCount(ui.tabs).toBe(0);
    await ui.command('Terminal: Kill All Terminals');
    await expect.poll(() => draftsOf(world)).toEqual([]);
  });
}
