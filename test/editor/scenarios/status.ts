import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { expectCount, expectText } from '../support/workbench';

const POLICY = '.airlock/policy.yaml';

export function statusScenarios(window) {
  const effectOfWriting = async (path) =>
    (await window.world.airlockJson(['check', 'write', path]))[0].effect;

  describe('status', () => {
    test('the Explorer marks a file that is hidden from agents', async () => {
      const { ui } = window;
      await ui.command('File: Focus on Files Explorer');
      const marked = ui.page.locator('.explorer-item[aria-label*="Hidden from agents"]');
      await expectText(marked).toBe('.env');
    });

    test('a policy changed outside the editor is shown as untrusted, and trusted on its summary', async () => {
      const { world, ui } = window;
      world.write({ [POLICY]: `${world.read(POLICY)}  - { name: pulled, effect: allow, write: vendor }\n` });
      await expectText(ui.statusBar).toContain('policy not trusted');
      expect(await effectOfWriting('vendor/x')).toBe('ask');
      await ui.statusBar.click();
      await ui.screenshot('status');
      await ui.pick('not trusted');
      await expectText(ui.threads).toContain('Writing vendor no longer asks');
      await ui.tabButton('Trust This Policy').click();
      await expect.poll(() => effectOfWriting('vendor/x')).toBe('allow');
      await expectText(ui.statusBar).not.toContain('not trusted');
    });

    test("a person's own save keeps the policy trusted, and an error in it shows", async () => {
      const { world, ui } = window;
      const { keyboard } = ui.page;
      await ui.openFile(world.path(POLICY));
      await keyboard.press('ControlOrMeta+End');
      await keyboard.insertText('  - { name: mine, effect: allow, write: scratch }');
      await keyboard.press('ControlOrMeta+s');
      await expect.poll(() => effectOfWriting('scratch/x')).toBe('allow');

      const good = world.read(POLICY);
      world.write({ [POLICY]: `${good}\nrulez: []\n` });
      await expectText(ui.statusBar).toContain('policy error');
      world.write({ [POLICY]: good });
      await expectText(ui.statusBar).toMatch(/Airlock: governed, \w+ sandbox$/);
    });

    test('what Auto Save writes waits, until the person saves it', async () => {
      const { world, ui } = window;
      const { keyboard } = ui.page;
      const userPolicy = `${world.airlockHome}/policy.yaml`;
      const rule = (folder) => `  - { name: typed-${folder}, effect: allow, write: ${folder} }`;
      world.write({ [userPolicy]: `version: 1\nrules:\n${rule('first')}\n` });
      // The editor would indent a typed line break.
      world.write({ [POLICY]: `${world.read(POLICY).trimEnd()}\n` });
      await ui.command('File: Toggle Auto Save');
      try {
        for (const [path, folder] of [
          [world.path(POLICY), 'shared'],
          [userPolicy, 'personal'],
        ]) {
          await ui.openFile(path);
          await keyboard.press('ControlOrMeta+End');
          await keyboard.insertText(rule(folder));
          await expectText(ui.statusBar).toContain('policy not trusted');
          expect(world.read(path)).toContain(folder);
          expect(await effectOfWriting(`${folder}/x`)).toBe('ask');
          await keyboard.press('ControlOrMeta+s');
          await expectText(ui.statusBar).not.toContain('not trusted');
          expect(await effectOfWriting(`${folder}/x`)).toBe('allow');
        }
      } finally {
        await ui.command('File: Toggle Auto Save');
        rmSync(userPolicy);
      }
    });

    test('the window finds the daemon again after it was killed', async () => {
      const { world, ui } = window;
      const [{ pid }] = await world.airlockJson(['daemon', 'status']);
      process.kill(pid, 'SIGKILL');
      await expect
        .poll(async () => (await world.airlockJson(['daemon', 'status']))[0]?.pid ?? pid)
        .not.toBe(pid);
      await ui.showAirlock();
      await ui.command('Airlock: Try a Sample Review');
      await ui.pick(world.workspace);
      await ui.tabAction('Deny…');
      await ui.answer('Deny', '');
      await expectCount(ui.tabs).toBe(0);
    });
  });
}
