import { afterAll, afterEach, beforeAll } from 'vitest';
import { requires } from '../../support/machine';
import { createWorld } from '../../support/world';
import { editorNeeds, launchEditor } from './launch';
import { workbenchOf } from './workbench';

async function onceStarted(page) {
  const ui = workbenchOf(page);
  await ui.statusBar.filter({ hasNotText: 'starting' }).waitFor({ timeout: 120_000 });
  return ui;
}

/**
 * One window for all the tests of the enclosing suite, since opening one is slow. Gives an object that
 * holds `world` and `ui` while they run. `prepare(world)` may return options for `launchEditor`.
 * A failed test leaves a screenshot in .cache/screenshots.
 */
export function useWindow(files, prepare) {
  const window = {};
  if (!requires(editorNeeds())) return window;
  let editor;

  async function open() {
    window.world = createWorld(files);
    editor = await launchEditor(window.world, await prepare(window.world));
    window.ui = await onceStarted(editor.page);
    window.openSecondWindow = async (beforeLoading?) =>
      onceStarted(await editor.openSecondWindow(beforeLoading));
  }

  async function close() {
    await editor?.close();
    await window.world?.dispose();
  }

  beforeAll(open);
  afterAll(close);

  afterEach(async ({ task }) => {
    const { ui, world } = window;
    if (task.result?.state !== 'fail') return ui.reset();
    await ui.screenshot(`failed ${task.name}`);
    // An error message has usually left the screen by the time that a test gives up.
    await ui.page.locator('[id="status.notifications"] a').dispatchEvent('click');
    console.log('Notifications:', await ui.notifications.allInnerTexts());
    await ui.page.locator('[id="status.notifications"] a').dispatchEvent('click');
    for (const { id } of await world.airlockJson(['review', 'list']))
      await world.airlock(['review', 'deny', id]);
    await ui.reset();
  });
  return window;
}
