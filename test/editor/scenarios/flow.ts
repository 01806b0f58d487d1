import { describe, expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { agentWrite } from '../../support/hooks';
import { startSession, waitingReviews } from '../support/agent';
import { expectCount, expectText } from '../support/workbench';

const lines = 'one\ntwo\nthree\nfour\nfive\nsix\n';

/** Starts the writes one after another, so that their order in the queue is known. */
async function queueWrites(world, writes) {
  const replies = [];
  for (const write of writes) {
    replies.push(agentWrite(world, ...write));
    await expect.poll(() => waitingReviews(world)).toHaveLength(replies.length);
  }
  return replies;
}

export function flowScenarios(window) {
  test('each review takes one key, and a key that is held down answers only one', async () => {
    const { world, ui } = window;
    const { keyboard } = ui.page;
    await ui.showAirlock();
    await startSession(world, 'docs', 'Write the guide');
    await startSession(world, 'faq', 'Answer common questions');
    const names = ['install.md', 'usage.md', 'faq.md', 'limits.md'];
    const replies = await queueWrites(
      world,
      names.map((name) => [name, `# ${name}\n`, name === 'faq.md' ? 'faq' : 'docs']),
    );
    await expectText(ui.row('Reviews', 'faq.md')).toMatch(/\+1 · Answer common questions/);
    await expectCount(ui.view('Reviews').locator('.monaco-list-row', { hasNotText: 'Set aside' })).toBe(4);

    await ui.clickRow('Reviews', 'install.md');
    await ui.untilAnswerable('1 of 4');
    await expectText(ui.tabs).toContain('claude-code: Write the guide');
    await ui.screenshot('queue');
    await keyboard.press('Alt+u');
    await ui.untilAnswerable('2 of 4');
    await keyboard.press('Alt+Shift+u');
    await ui.untilAnswerable('1 of 4');

    // The page repeats the key by itself, as a keyboard does, so that a busy test cannot leave a gap.
    const repeating = await ui.page.evaluate(() => {
      const key = { code: 'KeyY', keyCode: 89, altKey: true, bubbles: true };
      return setInterval(() => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', key)), 30);
    });
    await expectText(ui.position).toContain('2 of 4');
    await ui.page.locator('.statusbar').getByText('only just appeared').waitFor();
    await ui.page.evaluate((timer) => clearInterval(timer), repeating);
    await ui.untilAnswerable('2 of 4');
    expect(await waitingReviews(world)).toHaveLength(3);

    await keyboard.press('Alt+n');
    await ui.untilAnswerable('3 of 4');
    await keyboard.press('Alt+y');
    await ui.untilAnswerable('4 of 4');
    await keyboard.press('Alt+y');
    await Promise.all(replies);
    expect(names.map(world.exists)).toEqual([true, false, true, true]);
    await expectCount(ui.tabs).toBe(0);
  });

  test("no key of Airlock's is one of the editor's own", async () => {
    const { ui } = window;
    await ui.command('Preferences: Open Keyboard Shortcuts');
    const rows = ui.editor.locator('.keybindings-table-container .monaco-list-row .command-label');
    await ui.editor.locator('.keybindings-header input').fill('@ext:airlock.airlock alt');
    await expectCount(rows).toBe(8);
    for (const key of ['y', 'n', 'j', 'u'].flatMap((letter) => [`alt+${letter}`, `shift+alt+${letter}`])) {
      await ui.editor.locator('.keybindings-header input').fill('no such command anywhere');
      await expectCount(rows).toBe(0);
      await ui.editor.locator('.keybindings-header input').fill(`"${key}"`);
      // The chat has Alt+N while it has the focus, and Airlock's keys are then off.
      await expectText(rows).toMatch(key === 'alt+n' ? /^Airlock: .*(\nChat: .*)*$/ : /^Airlock: .*$/);
    }
  });

  test('a notification goes with its review, and an open tab says why its review ended', async () => {
    const { world, ui } = window;
    await ui.command('File: Focus on Files Explorer');
    const [unseen, seen] = await queueWrites(world, [
      ['unseen.md', 'a\n'],
      ['seen.md', 'b\n'],
    ]);
    const [first, second] = await waitingReviews(world);
    await expectText(ui.notifications).toContain('wants to create unseen.md');
    await ui.screenshot('notification');
    await world.airlock(['review', 'deny', first.id]);
    await unseen;
    await expectCount(ui.notifications).toBe(0);

    await ui.statusBar.click();
    await ui.untilAnswerable();
    await world.airlock(['review', 'deny', second.id]);
    await seen;
    await expectText(ui.notifications).toContain('it was denied elsewhere (create seen.md)');
    await expectCount(ui.tabs).toBe(0);
  });

  describe('commands that share a file', () => {
    requires(needs.bubblewrap());

    test('two agents edit one file, and each approval is taken the first time', async () => {
      const { world, ui } = window;
      world.write({ 'both.txt': lines });
      await ui.openFile(world.path('both.txt'));
      const runs = [];
      for (const [agent, script] of [
        ['first', 's/one/1/'],
        ['second', 's/six/6/'],
      ]) {
        runs.push(world.airlock(['run', '--agent', agent, '--', 'sed', '-i', script, 'both.txt']));
        await expect.poll(() => waitingReviews(world)).toHaveLength(runs.length);
      }
      await ui.pressAnswer('Alt+y', '1 of 2');
      await ui.pressAnswer('Alt+y', '2 of 2');
      await Promise.all(runs);
      expect(world.read('both.txt')).toBe('1\ntwo\nthree\nfour\nfive\n6\n');
    });

    test('a file that is saved while its deletion waits can be deleted anyway', async () => {
      const { world, ui } = window;
      world.write({ 'doomed.txt': lines });
      await ui.openFile(world.path('doomed.txt'));
      const run = world.airlock(['run', '--', 'rm', 'doomed.txt']);
      await expectCount(ui.lens('This deletes the file')).toBe(1);
      await ui.retype(ui.line('two'), 'mine');
      await ui.page.keyboard.press('ControlOrMeta+s');
      await expectCount(ui.lens('was changed after')).toBe(1);
      await ui.screenshot('deletion');
      await ui.takeItIn();
      await ui.tabAction('Approve');
      await ui.confirm('Delete Anyway');
      await run;
      expect(world.exists('doomed.txt')).toBe(false);
    });
  });
}
