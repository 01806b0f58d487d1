import { chmodSync, existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { callTool, hookLine, hookMessage } from '../../support/hooks';
import { needs, requires } from '../../support/machine';
import { useServer } from '../../support/servers';
import { airlockBin } from '../../support/world';
import { expectText } from '../support/workbench';

/** Puts a `claude` on the terminal's path that sends each write through the installed hook, and stays. */
function installAgent(world, task, paths) {
  const messages = paths.map((path) =>
    hookMessage(world, 'Write', { file_path: world.path(path), content: '' }, { session_id: task }),
  );
  const lines = messages.map(
    (message, index) =>
      `echo '${JSON.stringify(message)}' | { ${hookLine(world)}; } >~/reply && mv ~/reply ~/${task}-${index}`,
  );
  world.write({
    '~/bin/claude': ['#!/bin/sh', ...lines, 'exec cat'].join('\n'),
    '~/.bashrc': 'PATH=~/bin:$PATH\n',
  });
  chmodSync(world.path('~/bin/claude'), 0o755);
}

export function sessionScenarios(window) {
  const sessionOf = async (task) =>
    (await window.world.airlockJson(['session', 'list'])).find((one) => one.task === task);

  async function startUpToScope(task, paths) {
    const { world, ui } = window;
    installAgent(world, task, paths);
    await ui.showAirlock();
    await ui.command('Airlock: Start an Agent in a Scoped Session');
    await ui.pick(world.workspace);
    await ui.pick('Claude Code');
    await ui.answer('Task', task);
  }

  describe('sessions', () => {
    requires(needs.bubblewrap());

    test('an agent starts in a terminal, within the scope that was typed, and its session goes with the terminal', async () => {
      const { world, ui } = window;
      await startUpToScope('cart', ['notes/cart/a.txt', 'notes/other.txt']);
      await ui.pick(/^write/);
      await ui.answer('Scope: write', 'notes/../cart, docs');
      await expectText(ui.quickInput).toContain('cannot be used');
      await ui.answer('Scope: write', 'notes/{cart,till}, docs');
      await expectText(ui.quickInput).toContain('notes/{cart,till}, docs');
      await ui.screenshot('scope');
      await ui.pick('Use this scope');
      await ui.pick('2 hours');

      await expect.poll(() => world.exists('~/cart-1')).toBe(true);
      expect(world.read('~/cart-0')).toContain('"allow"');
      expect(world.read('~/cart-1')).toMatch(/"deny".*scope/);
      await expectText(ui.row('Activity', /^cart/)).toMatch(/scoped · (2 h|11\d min) left · claude-code/);
      await ui.screenshot('scoped-agent');
      await ui.command('Terminal: Kill the Active Terminal Instance');
      await expect.poll(() => sessionOf('cart')).toBeUndefined();
    });

    test('a scope file stands in for the whole list, and one that is not valid starts nothing', async () => {
      const { world, ui } = window;
      async function chooseFile() {
        await ui.pick('Use a scope file');
        await expectText(ui.quickInput).toContain('.airlock');
        await ui.answer('Scope file', world.path('till.yaml'));
      }
      world.write({ 'till.yaml': 'wirte: [notes/till]\n' });
      await startUpToScope('till', ['notes/till/a.txt', 'notes/other.txt']);
      await chooseFile();
      await ui.pick('5 minutes');
      await expectText(ui.dialog).toMatch(/till\.yaml cannot be used: `wirte` is not an action/);
      expect(await sessionOf('till')).toBeUndefined();

      world.write({ 'till.yaml': 'write: [notes/till]\n' });
      await ui.confirm('Change the Scope');
      await chooseFile();
      await expect.poll(() => world.exists('~/till-1')).toBe(true);
      expect(world.read('~/till-0')).toContain('"allow"');
      expect(world.read('~/till-1')).toMatch(/"deny".*which is: write notes\/till \(/);
      await ui.command('Terminal: Kill the Active Terminal Instance');
      await expect.poll(() => sessionOf('till')).toBeUndefined();
    });

    test('Freeze stops a session from its row, says what got out, and exports; then the session is ended', async () => {
      const { world, ui } = window;
      const server = await useServer(createServer((socket) => socket.resume().write('open\n')));
      const host = `localhost:${server.port}`;
      const [{ id }] = await world.airlockJson(['session', 'start', '--task', 'runaway']);
      await world.airlock(['grant', 'net', host, '--session', id]);
      const script = `exec 3<>/dev/tcp/127.0.0.1/${server.port}; printf hello >&3; cat <&3; sleep 600`;
      const words = ['run', '--session', id, '--', 'bash', '-c', script];
      const running = world.start(process.execPath, [airlockBin, ...words]);
      await expect.poll(() => running.output.stdout).toBe('open\n');

      await ui.showAirlock();
      await ui.rowAction('Activity', 'runaway', 'Freeze');
      expect((await running.done).status).not.toBe(0);
      await expectText(ui.editor).toContain('localhost: 5 B sent');
      await expectText(ui.statusBar).toContain('1 frozen');
      await ui.screenshot('frozen');
      await ui.page
        .locator('.notifications-toasts')
        .getByRole('button', { name: 'Export the Traces' })
        .click();
      await ui.quickInput.getByRole('button', { name: 'Export Here' }).click();
      await expectText(ui.notifications).toContain('Exported 1 trace');
      expect(world.read(`~/${id}.jsonl`)).toContain(host);
      expect(existsSync(world.path(`~/${id}.html`))).toBe(true);

      await ui.rowAction('Activity', 'runaway', 'End Session');
      await ui.confirm('End Session');
      await expectText(ui.statusBar).not.toContain('frozen');
    });

    test("the status bar's menu freezes all sessions", async () => {
      const { world, ui } = window;
      const read = () => callTool(world, 'Read', { file_path: world.path('.airlock/policy.yaml') });
      expect((await read()).decision).toBe('allow');
      await ui.statusBar.click();
      await ui.answer('Airlock', 'Freeze');
      await expectText(ui.quickInput.locator('.monaco-list-row.focused')).toMatch(
        /claude-code[^]*calls? since/,
      );
      await ui.screenshot('freeze-which');
      await ui.quickInput.locator('input[type=text]').fill('All sessions');
      await ui.pick('All sessions');
      await expectText(ui.editor).toContain('Froze');
      expect((await read()).told).toContain('frozen');
    });
  });
}
