import { chmodSync, copyFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { draftsOf, filesOf } from '../../../support/drafts';
import { testTool } from '../../../support/machine';
import { expectCount, expectText } from '../../support/workbench';
import { changedIn, SHELL_PROMPT, useModel, useShop } from './shop';

const AGENTS = { claude: 'claude-code', codex: 'codex', gemini: 'gemini', copilot: 'copilot' };

/** Stands in for Claude Code's extension. It declares the setting as that does, and notes the value that it reads. */
export function installAgentsExtension(world) {
  const folder = join(world.base, 'profile/extensions/test.stand-in-1.0.0');
  const setting = { 'claudeCode.claudeProcessWrapper': { type: 'string', scope: 'machine' } };
  world.write({
    [`${folder}/package.json`]: JSON.stringify({
      publisher: 'test',
      name: 'stand-in',
      version: '1.0.0',
      engines: { vscode: '^1.94.0' },
      main: 'main.js',
      activationEvents: ['onStartupFinished'],
      contributes: { configuration: { properties: setting } },
    }),
    [`${folder}/main.js`]: `const { workspace } = require('vscode');
      const value = () => workspace.getConfiguration('claudeCode').get('claudeProcessWrapper') ?? '';
      const note = () => require('fs').writeFileSync(${JSON.stringify(world.path('~/wrapper'))}, value());
      exports.activate = () => workspace.onDidChangeConfiguration(note);`,
    '~/wrapper': '',
  });
}

/** Each only makes a file. The shell's start-up file puts them first on PATH, as agents' installers have it do. */
function installPrograms(world) {
  for (const program of Object.keys(AGENTS)) {
    world.write({ [`~/.local/bin/${program}`]: `#!/bin/sh\necho "$@" > by-${program}.txt\n` });
    chmodSync(world.path(`~/.local/bin/${program}`), 0o755);
  }
  world.write({ '~/.bashrc': 'PATH=~/.local/bin:$PATH\n' });
}

export function startingScenarios(window) {
  describe('starting', () => {
    test('set-up offers drafts first, and the walkthrough has a sample of one', async () => {
      const { world, ui } = window;
      useShop(window);
      await ui.command('Airlock: Set Up This Folder');
      await expectText(ui.quickInput.locator('.monaco-list-row.focused')).toContain('Work in a draft');
      await ui.screenshot('set-up-drafts');
      await ui.page.keyboard.press('Enter');
      await ui.pick('Copilot CLI');
      await expectCount(ui.quickInput.locator('.monaco-list-row[aria-checked=true]')).toBe(4);
      await ui.quickInput.getByRole('button', { name: 'OK', exact: true }).click();
      await ui.pick(/Write \d files/);
      await ui.page
        .locator('.notifications-toasts')
        .getByRole('button', { name: 'Try a Sample Draft' })
        .waitFor({ timeout: 90_000 });
      await ui.reset();

      await ui.command('Airlock: Get Started');
      await ui.editor.getByText('Review a whole task at once').click();
      await ui.editor.getByRole('button', { name: 'Try a Sample Draft' }).waitFor();
      await ui.screenshot('walkthrough-draft');
      await ui.editor.getByRole('button', { name: 'Try a Sample Draft' }).click();
      await expectText(ui.proposal).toContain('Your first draft');
      expect(changedIn(world)).toBe('');
      await ui.screenshot('sample-draft');
      await ui.tabAction('Approve All Files');
      await expect.poll(() => changedIn(world)).toBe('?? airlock-sample/\n');
    });

    test("an agent's name, typed in the terminal, starts a draft", async () => {
      const { world, ui } = window;
      installPrograms(world);
      await ui.command('Terminal: Create New Terminal');
      await ui.typeInTerminal(
        SHELL_PROMPT,
        `for one in ${Object.keys(AGENTS).join(' ')}; do $one 'a task'; done`,
      );
      const summary = async () =>
        (await draftsOf(world)).map((one) => [one.agent, one.running, ...filesOf(one)]);
      await expect
        .poll(summary, { timeout: 90_000, interval: 1000 })
        .toEqual(Object.entries(AGENTS).map(([program, name]) => [name, false, `create by-${program}.txt`]));
      expect(changedIn(world)).toBe('');
      for (const { id } of await draftsOf(world)) await world.airlock(['draft', 'discard', id]);
      await ui.command('Terminal: Kill All Terminals');
    });

    test("Claude Code's extension starts a draft through its wrapper setting", async () => {
      const { world, ui } = window;
      useShop(window);
      const bundled = world.path('~/.vscode/extensions/anthropic.claude-code/resources/native-binary/claude');
      mkdirSync(dirname(bundled), { recursive: true });
      copyFileSync(testTool('claude'), bundled);
      const { env } = await useModel([
        { tool: 'Write', input: { file_path: world.path('new.txt'), content: 'new\n' } },
      ]);
      await expect.poll(() => world.read('~/wrapper')).not.toBe('');
      const start = (words, input?) =>
        world.start(world.read('~/wrapper'), [bundled, ...words.split(' ')], { env, input });

      // The extension asks this before each conversation, and it is no task.
      const login = await start('auth status --json').done;
      expect([JSON.parse(login.stdout).loggedIn, login.stderr]).toEqual([true, '']);

      const { child, output, done } = start(
        '--output-format stream-json --verbose --input-format stream-json --permission-prompt-tool stdio --permission-mode default',
        null,
      );
      child.stdin.write(
        `${JSON.stringify({ type: 'user', message: { role: 'user', content: 'Add a file' } })}\n`,
      );
      await ui.showAirlock();
      await ui.row('Reviews', 'new.txt').waitFor({ timeout: 90_000 });
      expect(changedIn(world)).toBe('');
      await ui.rowAction('Reviews', 'Add a file', 'Approve');
      await expect.poll(() => output.stdout).toContain('"type":"result"');
      child.stdin.end();
      const { status, stdout } = await done;
      // The extension reads each line as JSON, and would show a request for permission as a prompt.
      expect(
        stdout
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line).type),
      ).not.toContain('control_request');
      expect([status, world.read('new.txt')]).toEqual([0, 'new\n']);
    });
  });
}

export function removalScenarios(window) {
  test('once the hooks are removed, the wrapper setting is gone and an agent starts by itself', async () => {
    const { world, ui } = window;
    installPrograms(world);
    await ui.command('Terminal: Create New Terminal');
    await ui.typeInTerminal(SHELL_PROMPT, 'command -v codex > ~/before');
    await expect.poll(() => world.exists('~/before') && world.read('~/before')).toContain(world.airlockHome);
    await ui.command('Airlock: Remove Hooks from Agents');
    await ui.confirm('Remove');
    await expect.poll(() => world.read('~/wrapper')).toBe('');

    // A shell that was open before still has Airlock's scripts on its PATH.
    await ui.typeInTerminal(SHELL_PROMPT, 'codex in the old shell');
    await expect.poll(() => changedIn(world)).toBe('?? by-codex.txt\n');
    await ui.command('Terminal: Kill All Terminals');
    await ui.command('Terminal: Create New Terminal');
    await ui.typeInTerminal(SHELL_PROMPT, 'command -v codex > ~/after');
    await expect.poll(() => world.exists('~/after') && world.read('~/after')).toContain('.local/bin/codex');
    expect(await draftsOf(world)).toEqual([]);
  });
}
