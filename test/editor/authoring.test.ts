import { describe, expect, test } from 'vitest';
import { callTool, callWrite, govern, POLICY } from '../support/hooks';
import { isLanguageServerRunning } from './support/language-server';
import { useWindow } from './support/window';
import { expectCount, expectText } from './support/workbench';

const policy = `version: 1
extends: [airlock:recommended, team.yaml]
rules:
  # Notes are harmless.
  - name: notes
    effect: allow
    write: notes
tests:
  - { write: notes/a.md, expect: allow }
  - { read: .env, expect: deny }
`;
const files = {
  [POLICY]: policy,
  '.airlock/team.yaml': 'version: 1\n',
  'other.yaml': 'rulez: []\n',
  'notes/old.md': '',
};

describe('writing a policy', () => {
  const window = useWindow(files, async (world) => {
    await govern(world);
    await world.airlock(['policy', 'trust', '--yes']);
    await callWrite(world, 'notes/a.md', 'a');
    return { trusted: false };
  });
  const inEditor = (selector) => window.ui.editor.locator(selector);
  const lens = (title) => inEditor('.codelens-decoration a').filter({ hasText: title });
  const openPolicy = async () => {
    await window.ui.openFile(window.world.path(POLICY));
    await lens('Decided 1 call').waitFor({ timeout: 60_000 });
  };

  test('the language server waits for a trusted window', async () => {
    const { ui, world } = window;
    await ui.openFile(world.path(POLICY));
    await ui.command('Airlock: Suggest Rules');
    await expectText(ui.notifications).toContain('Airlock is off in this window');
    expect(isLanguageServerRunning(world)).toBe(false);
    await ui.reset();
    await ui.command('Workspaces: Manage Workspace Trust');
    await ui.page
      .getByRole('button', { name: /^Trust/ })
      .first()
      .click();
    await expectText(ui.statusBar).toMatch(/Airlock: governed/);
    await ui.reset();
    await openPolicy();
    expect(isLanguageServerRunning(world)).toBe(true);
  });

  test('a mistake gets a squiggle and a quick fix, and values complete', async () => {
    const { ui } = window;
    const { keyboard } = ui.page;
    await openPolicy();
    await ui.retype(ui.line('effect: allow'), 'effect: alow');
    await expectCount(inEditor('.squiggly-error')).toBe(1);
    await expectCount(lens('Decided 1 call')).toBe(1);
    await ui.command('Quick Fix');
    await expectText(ui.page.locator('.action-widget')).toContain('Change to allow');
    await ui.screenshot('authoring-quick-fix');
    await keyboard.press('Enter');
    await expectCount(inEditor('.squiggly-error')).toBe(0);

    await ui.retype(ui.line(/write:\snotes$/), 'write: notes/');
    await keyboard.press('Control+Space');
    await expectText(ui.page.locator('.suggest-widget')).toContain('notes/old.md');
    await ui.screenshot('authoring-completion');
    await keyboard.press('Enter');

    await lens('would flip 1 past decision').click();
    await expectText(ui.quickInput).toContain('allow → ask');
    await expectCount(inEditor('.squiggly-warning')).toBe(1);
    await ui.screenshot('authoring-flips');
    await keyboard.press('Escape');

    await ui.command('Testing: Focus on Test Explorer View');
    const row = (name) => ui.page.locator(`.test-explorer .monaco-list-row[aria-label*="${name}"]`);
    await ui.page.locator('.test-explorer .monaco-list-row').first().click();
    await row('allow write notes/a.md (Failed)').waitFor();
    await ui.screenshot('authoring-tests');
    await ui.line('version').click();
    await ui.command('File: Revert File');
    await row('allow write notes/a.md (Passed)').waitFor();
    await ui.command('Test: Run All Tests');
    await expectText(ui.page.locator('.part.panel')).toContain('deny read .env');
  });

  test('an extended file is a policy too, and other YAML is left alone', async () => {
    const { ui, world } = window;
    await ui.openFile(world.path('other.yaml'));
    await ui.command('View: Keep Editor');
    await ui.openFile(world.path('.airlock/team.yaml'));
    await ui.retype(ui.line('version'), 'version: 2');
    await expectCount(inEditor('.squiggly-error')).toBe(1);
    await expectText(ui.page.locator('[id="status.problems"]')).toMatch(/^\s*1\s+0\s*$/);
  });

  test('an approved review becomes a suggestion, and a call a rule', async () => {
    const { ui, world } = window;
    const fetched = callTool(world, 'WebFetch', { url: 'https://docs.example.com/a' });
    await ui.showAirlock();
    await ui.rowAction('Reviews', 'docs.example.com', 'Approve');
    await fetched;
    await openPolicy();
    await lens('1 rule could spare').click();
    await expectText(ui.proposal).toContain('approved-hosts');
    await expectText(ui.threads).toContain('would have spared');
    await ui.screenshot('authoring-suggestion');
    await ui.tabButton('Add to the Policy').click();
    await ui.line('docs.example.com:443').waitFor();

    await (await ui.stillRow('Activity', 'notes/a.md')).click({ button: 'right' });
    await ui.menuItem('Make This a Rule');
    await ui.pick('no grant lifts it');
    await ui.line('deny-write-notes-a-md').waitFor();
    await ui.page.keyboard.press('ControlOrMeta+s');
    await expect
      .poll(async () => (await world.airlockJson(['check', 'net', 'https://docs.example.com/b']))[0].effect)
      .toBe('allow');
    expect(world.read(POLICY)).toContain('# Notes are harmless.');
  });

  test('a rule for a request keeps its method and path, and one against a denial is an exception', async () => {
    const { ui, world } = window;
    await callTool(world, 'Read', { file_path: world.path('.env.test') });
    await ui.showAirlock();
    await (await ui.stillRow('Activity', 'docs.example.com')).click({ button: 'right' });
    await ui.menuItem('Make This a Rule');
    await ui.pick('and the paths beneath it');
    await ui.pick('no grant lifts it');
    await ui.line('deny-get-docs-example-com').waitFor();
    await expectText(ui.editor).toMatch(/https:\/\/docs\.example\.com\/a[^]*methods: \[GET\]/);

    await (await ui.stillRow('Activity', '.env.test')).click({ button: 'right' });
    await ui.menuItem('Make This a Rule');
    await ui.pick('with no review');
    await expectText(ui.threads).toContain('env-files denies this and would win');
    await expectText(ui.editor.locator('.editor.original')).toContain('approved-hosts');
    await ui.screenshot('authoring-exception');
    await ui.tabButton('Add to the Policy').click();
    await expectCount(ui.threads).toBe(0);
    await ui.line(/env-files:\s\[.*\.env\.test/).waitFor();
    await ui.command('File: Revert File');
  });

  test('the snippet list stays open after a space, and a message has no backticks', async () => {
    const { ui } = window;
    const { keyboard } = ui.page;
    await openPolicy();
    await ui.retype(ui.line(/write:\snotes$/), 'write: Notes');
    await ui.command('Go to Next Problem (Error, Warning, Info)');
    await expectText(ui.editor.locator('.marker-widget')).toContain(
      '“Notes” matches nothing in this workspace',
    );
    await ui.screenshot('authoring-misplaced');
    await keyboard.press('Escape');
    await keyboard.press('End');
    await keyboard.press('Enter');
    await keyboard.press('Shift+Home');
    await keyboard.insertText('  - ');
    await keyboard.type('deny a c');
    await expectText(ui.page.locator('.suggest-widget.visible')).toContain('deny a command');
    await ui.screenshot('authoring-snippet');
    await keyboard.press('Enter');
    await ui.line('no-release').waitFor();
    await ui.command('File: Revert File');
  });

  test('a policy that changed on disk offers to be trusted', async () => {
    const { ui, world } = window;
    world.write({ [POLICY]: policy.replace('write: notes\n', 'write: [notes, src]\n') });
    await openPolicy();
    await ui.page.keyboard.press('ControlOrMeta+Home');
    await ui.line('name: notes').getByText('notes').click();
    await ui.command('Show or Focus Hover');
    await expectText(ui.hover).toContain('Agents may read, write and delete notes and src.');
    await lens(/it loosens \d thing/).waitFor();
    await ui.screenshot('authoring-hover');
    await ui.page.keyboard.press('Escape');
    await lens('Not trusted yet').click();
    await expectText(ui.threads).toContain('Writing src no longer asks.');
    await ui.tabButton('Trust This Policy').click();
    await expectCount(ui.threads).toBe(0);
    await expectCount(lens('Not trusted yet')).toBe(0);
  });

  test('trust shows the diff of each file, the failing tests and the calls that would flip', async () => {
    const { ui, world } = window;
    const pulled = `${policy.replace('write: notes\n', 'write: scripts\n')}disable: env-files\n`;
    const effectOfEnv = async () => (await world.airlockJson(['check', 'read', '.env']))[0].effect;
    world.write({ [POLICY]: pulled });
    await ui.command('Airlock: Trust the Workspace Policy');
    await expectText(ui.threads).toMatch(
      /could now read \.env[^]*scripts no longer asks[^]*2 policy tests would fail[^]*allow → ask: write notes\/a\.md/,
    );
    await expectText(ui.proposal).toContain('write: scripts');
    await ui.screenshotInEachLook('authoring-trust');

    world.write({ '.airlock/team.yaml': 'version: 1\nsandbox: { env: TOKEN }\n' });
    await ui.tabButton('Trust This Policy').click();
    await ui.confirm('Trust Anyway');
    await expectText(ui.notifications).toContain('changed since it was shown');
    expect(await effectOfEnv()).toBe('deny');

    await ui.command('Airlock: Trust the Workspace Policy');
    await expectText(ui.threads).toContain('TOKEN');
    await ui.screenshot('authoring-trust-two-files');
    await ui.tabButton('Trust This Policy').click();
    await ui.dialog.waitFor();
    await ui.page.keyboard.press('Enter');
    await expectCount(ui.dialog).toBe(0);
    expect(await effectOfEnv()).toBe('deny');
    await ui.tabButton('Trust This Policy').click();
    await ui.confirm('Trust Anyway');
    await expect.poll(effectOfEnv).toBe('allow');
  });
});
