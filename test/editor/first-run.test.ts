import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hookLine, hookMessage } from '../support/hooks';
import { useWindow } from './support/window';
import { expectText } from './support/workbench';

const SETTINGS = '~/.claude/settings.json';

/** A folder with the system's programs, all but Node. */
function pathWithoutNode(world) {
  const folder = join(world.base, 'bin');
  mkdirSync(folder);
  for (const name of readdirSync('/usr/bin'))
    if (!/^(node|nodejs|npm|npx)$/.test(name)) symlinkSync(join('/usr/bin', name), join(folder, name));
  return folder;
}

const withoutNode = (world, script, input?) =>
  world.start('/bin/sh', ['-c', script], { input, env: { PATH: join(world.base, 'bin') } }).done;

async function sendHook(world, tool, input) {
  const { stdout } = await withoutNode(
    world,
    hookLine(world),
    JSON.stringify(hookMessage(world, tool, input)),
  );
  return JSON.parse(stdout).hookSpecificOutput;
}

// These run in order, as a new user meets them.
describe('only the .vsix, with no Node, in a folder that is not yet trusted', () => {
  const files = { 'README.md': '# Shop\n', [SETTINGS]: '{ "model": "mine" }\n' };
  const window = useWindow(files, (world) => {
    const open = join(world.base, 'linked');
    symlinkSync(world.workspace, open);
    return { open, trusted: false, env: { PATH: pathWithoutNode(world) } };
  });

  test('an untrusted window says why Airlock is off, and starts nothing', async () => {
    const { world, ui } = window;
    await expectText(ui.statusBar).toContain('Airlock: off');
    await ui.showAirlock();
    await expectText(ui.view('Reviews')).toContain('this folder is not trusted');
    await ui.command('Airlock: Set Up This Folder');
    await expectText(ui.notifications).toContain('Airlock is off in this window');
    expect(existsSync(join(world.airlockHome, 'run'))).toBe(false);
  });

  test('the walkthrough leads from there to a first review', async () => {
    const { world, ui } = window;
    await ui.view('Reviews').getByText('Manage Workspace Trust').click();
    await ui.page
      .getByRole('button', { name: /^Trust/ })
      .first()
      .click();
    await expectText(ui.statusBar).toContain('not governed');
    await expectText(ui.notifications).toContain('does not govern agents in this folder yet');
    await ui.screenshot('invitation');
    await ui.reset();

    await ui.command('Airlock: Get Started');
    await ui.editor.getByRole('button', { name: 'Set Up', exact: true }).waitFor();
    await ui.screenshot('walkthrough');
    await ui.editor.getByRole('button', { name: 'Set Up', exact: true }).click();
    await ui.pick('Review each edit');
    await expectText(ui.editor).toContain('policy.yaml');
    await expectText(ui.quickInput).toMatch(/Write \d files/);
    await ui.screenshot('set-up');
    expect(world.exists('.airlock')).toBe(false);
    await ui.pick(/Write \d files/);

    await ui.page
      .locator('.notifications-toasts')
      .getByRole('button', { name: 'Try a Sample Review' })
      .click();
    await ui.proposal.locator('.view-line').first().click();
    const [{ files: proposed }] = await world.airlockJson(['review', 'list']);
    await ui.page.keyboard.press('ControlOrMeta+a');
    await ui.page.keyboard.type('my first review');
    await ui.tabAction('Approve');
    const { path } = proposed[0];
    await expect.poll(() => world.exists(path) && world.read(path)).toBe('my first review');
    expect(JSON.parse(world.read(SETTINGS))).toMatchObject({ model: 'mine', hooks: { PreToolUse: [{}] } });
  });

  test('the installed hook needs no Node, and a folder opened through a link shows its reviews inline', async () => {
    const { world, ui } = window;
    await ui.openFile(join(world.base, 'linked', 'README.md'));
    const reply = sendHook(world, 'Edit', {
      file_path: world.path('README.md'),
      old_string: 'Shop',
      new_string: 'Store',
    });
    await expect.poll(ui.proposedWords).toBe('Store');
    await ui.clickLens('Approve');
    expect((await reply).permissionDecision).toBe('allow');
  });

  test("a command's write waits as a diff", async () => {
    const { world, ui } = window;
    const { updatedInput } = await sendHook(world, 'Bash', { command: 'sed -i s/Shop/Market/ README.md' });
    await ui.openFile(join(world.base, 'linked', 'README.md'));
    // The sandbox has the system's programs, but not this test's folder of links to them.
    const command = world.start('/bin/sh', ['-c', updatedInput.command]).done;
    await expect.poll(ui.proposedWords).toBe('Market');
    await ui.clickLens('Approve');
    expect([(await command).status, world.read('README.md')]).toEqual([0, '# Market\n']);
  });

  test('a command takes the hooks out again', async () => {
    const { world, ui } = window;
    expect(world.read(SETTINGS)).toContain('PreToolUse');
    await ui.command('Airlock: Remove Hooks from Agents');
    await ui.confirm('Remove');
    await expect.poll(() => world.read(SETTINGS)).not.toContain('PreToolUse');
    expect(JSON.parse(world.read(SETTINGS)).model).toBe('mine');
    await expectText(ui.statusBar).toContain('no agent connected');
    expect(await ui.statusBar.locator('.codicon-shield').count()).toBe(0);
  });
});
