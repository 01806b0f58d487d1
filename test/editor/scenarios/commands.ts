import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { needs, requires } from '../../support/machine';
import { airlockBin } from '../../support/world';
import { expectCount, expectText } from '../support/workbench';

export function commandScenarios(window) {
  describe('commands', () => {
    requires(needs.bubblewrap());

    test("a save during a command that writes in place is not the command's, and another write may be yours", async () => {
      const { world, ui } = window;
      world.write({ 'in-place.sh': 'echo x >made.txt; echo paused; cat', 'saved.txt': 'before\n' });
      await ui.openFile(world.path('saved.txt'));
      const run = world.start(process.execPath, [airlockBin, 'run', '--', 'sh', 'in-place.sh'], {
        input: null,
      });
      await expect.poll(() => run.output.stdout).toContain('paused');
      await ui.retype(ui.line('before'), 'typed');
      await ui.command('File: Save');
      await expect.poll(() => world.read('saved.txt')).toBe('typed\n');
      await ui.showAirlock();
      run.child.stdin.end();

      await expectText(ui.row('Reviews', /^made\.txt/)).toContain('may be yours');
      const [review] = await world.airlockJson(['review', 'list']);
      expect(review.files).toMatchObject([{ path: 'made.txt' }]);
      await world.airlock(['review', 'deny', review.id]);
      await run.done;
      expect([world.read('saved.txt'), world.exists('made.txt')]).toEqual(['typed\n', false]);
    });

    test('large and binary files show sizes and hashes, and can be approved', async () => {
      const { world, ui } = window;
      const script =
        'head -c 5000000 /dev/zero > photo.png; head -c 2100000 /dev/zero | tr "\\0" 1 > big.json';
      const run = world.airlock(['run', '--', 'sh', '-c', script]);
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Change 2 files');
      await expectText(ui.proposal).toContain('2,100,000 bytes');
      await expectText(ui.proposal).toContain('5,000,000 bytes');
      await expectText(ui.proposal).toContain(
        createHash('sha256').update(Buffer.alloc(5e6)).digest('hex').slice(0, 24),
      );
      await ui.tabAction('Approve All Files');
      expect((await run).status).toBe(0);
      expect(statSync(world.path('photo.png')).size).toBe(5e6);
    });

    test("a tool's arguments are edited, and must stay JSON", async () => {
      const { world, ui } = window;
      const input = JSON.stringify({
        hook_event_name: 'PreToolUse',
        session_id: 'tools',
        cwd: world.workspace,
        tool_use_id: 'one',
        tool_name: 'mcp__tracker__create',
        tool_input: { title: 'Rough' },
      });
      const hook = world.airlock(['hook', 'claude-code'], { input });
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Use tracker/create');
      await ui.retype(ui.line('Rough'), 'title: Polished');
      await ui.tabAction('Approve');
      await expectText(ui.notifications).toContain('not a JSON object');
      await ui.retype(ui.line('Polished'), '"title": "Polished"');
      await ui.tabAction('Approve');
      expect(JSON.parse((await hook).stdout).hookSpecificOutput.updatedInput).toEqual({ title: 'Polished' });
    });

    test('a command is edited before it runs', async () => {
      const { world, ui } = window;
      const run = world.airlock(['run', '--', 'echo', 'announce', 'everywhere']);
      await ui.showAirlock();
      await ui.clickRow('Reviews', 'Run echo announce');
      await expectCount(ui.lens('Everyone reads these')).toBe(1);
      await ui.retype(ui.line('everywhere'), 'echo announce quietly');
      await ui.screenshot('command');
      await ui.tabAction('Approve');
      await ui.page.locator('.statusbar').getByText('Approved with your changes: run echo').waitFor();
      expect((await run).stdout).toBe('announce quietly\n');
    });
  });
}
