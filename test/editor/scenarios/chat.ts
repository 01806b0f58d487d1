import { test } from 'vitest';
import { expectText } from '../support/workbench';

export function chatScenarios(window) {
  test("the editor lists Airlock's MCP server for its chat, starts it, and finds its tools", async () => {
    const { ui } = window;
    await ui.command('MCP: List Servers');
    await expectText(ui.quickInput).toContain('Airlock: other');
    await ui.screenshot('mcp-servers');
    await ui.pick('Airlock: work');
    await ui.pick('Start Server');
    await expectText(ui.page.locator('.part.panel')).toMatch(/Discovered [1-9]\d* tools/);
    await ui.screenshot('mcp-started');
    await ui.page.keyboard.press('ControlOrMeta+j');
  });
}
