import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { pageHtml } from '../../../extension/trace/page-html';
import { traceRoutes } from '../../../server/daemon/routes/traces';
import { traceRequests } from '../../../server/protocol/trace-messages';
import { findProgram, needs, projectRoot, requires } from '../machine';

/** Chromium for the enclosing suite. Gives a function that opens the built Trace page on a store, with no editor. */
export function useTracePage() {
  let browser;
  if (requires(needs.program('chromium'), needs.offline())) {
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath: findProgram('chromium'), env: {} });
    });
    afterAll(() => browser.close());
  }

  return async ({ store, workspace }, destination = {}) => {
    const routes = traceRoutes({ gate: { services: { traces: store } }, workspaceOf: (root) => ({ root }) });
    const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
    onTestFinished(() => page.close());
    let loads = 0;
    const told = [];
    const complaints = [];
    page
      .on('console', (message) => complaints.push(message.text()))
      .on('pageerror', (error) => complaints.push(error));
    // A message may be on its way when the page closes.
    const post = (message) =>
      page.evaluate((json) => postMessage(JSON.parse(json)), JSON.stringify(message)).catch(() => {});

    await page.exposeFunction('toEditor', async (json) => {
      const { type, id, method, params, ...rest } = JSON.parse(json);
      if (type === 'ready')
        return post({ type: 'show', workspace, destination: loads++ === 0 ? destination : undefined });
      if (type !== 'request') return told.push({ type, ...rest });
      try {
        const result = await routes[method](
          traceRequests[method].params.parse({ ...params, folder: workspace }),
        );
        await post({ type: 'reply', id, result });
      } catch (error) {
        await post({ type: 'reply', id, error: error.message });
      }
    });
    await page.addInitScript(
      `acquireVsCodeApi = () => ({
        postMessage: (data) => toEditor(JSON.stringify(data)),
        getState: () => JSON.parse(sessionStorage.state ?? 'null') ?? undefined,
        setState: (state) => (sessionStorage.state = JSON.stringify(state)),
      })`,
    );
    await page.route('http://panel.test/', (route) =>
      route.fulfill({ contentType: 'text/html', body: pageHtml('trace.js') }),
    );
    await page.route('http://panel.test/trace.js', (route) =>
      route.fulfill({ path: join(projectRoot, 'dist/trace.js') }),
    );
    await page.goto('http://panel.test/');

    const text = async (selector) =>
      (await page.locator(selector).allInnerTexts()).map((each) => each.replace(/\s+/g, ' ').trim());
    const expectText = (selector) => expect.poll(async () => (await text(selector)).join('\n'));
    const follow = () =>
      store.onAppend(({ session, calls }) => void post({ type: 'changed', sessions: [session], calls }));
    return { page, told, complaints, expectText, follow };
  };
}
