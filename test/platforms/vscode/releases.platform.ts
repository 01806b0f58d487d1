import { describe, expect, test } from 'vitest';
import { codeServerRelease } from '../../../scripts/lib/vscode-tools.mjs';
import { useWindow } from '../../editor/support/window';
import { expectText } from '../../editor/support/workbench';
import { govern, POLICY } from '../../support/hooks';
import { needs, requires } from '../../support/machine';

describe.for(['oldest', 'newest'])('the packaged extension in the %s code-server', (name) => {
  const { editor, marker } = codeServerRelease(name);
  const window =
    requires(needs.file(marker)) &&
    useWindow(
      { [POLICY]: 'version: 1\nextends: [airlock:recommended]\n', 'a.txt': 'old\n' },
      async (world) => {
        await govern(world);
        await world.airlock(['policy', 'trust', '--yes']);
        return { codeServer: editor };
      },
    );

  test('starts, shows a review, and takes its answer', async () => {
    const { ui, world } = window;
    await expectText(ui.statusBar).toContain('governed');
    const command = world.airlock(['run', '--', 'sed', '-i', 's/old/new/', 'a.txt']);
    await expectText(ui.statusBar).toContain('1 waiting');
    await ui.command('Airlock: Open Next Review');
    await expectText(ui.proposal).toContain('new');
    await ui.screenshot(`${name} code-server`);
    expect(world.read('a.txt')).toBe('old\n');
    await ui.tabAction('Approve');
    expect([(await command).status, world.read('a.txt')]).toEqual([0, 'new\n']);
  });
});
