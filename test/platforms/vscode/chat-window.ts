import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, onTestFinished, vi } from 'vitest';
import { startCodeServer } from '../../../scripts/lib/editors.mjs';
import { codeServerRelease } from '../../../scripts/lib/vscode-tools.mjs';
import { openBrowser } from '../../editor/support/launch';
import { workbenchOf } from '../../editor/support/workbench';
import { needs } from '../../support/machine';
import { createWorld } from '../../support/world';

const release = codeServerRelease('newest');
const PATIENT = { timeout: 300_000, interval: 250 };

const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.reduceMotion': 'on',
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'remote.autoForwardPorts': false,
  'terminal.integrated.enablePersistentSessions': false,
  'terminal.integrated.gpuAcceleration': 'off',
  'chat.agent.maxRequests': 200,
  'chat.agent.thinking.collapsedTools': 'off',
  'github.copilot.chat.searchSubagent.enabled': true,
  'github.copilot.chat.executionSubagent.enabled': true,
  'github.copilot.chat.getChangedFilesTool.enabled': true,
};

export const chatNeeds = () => needs.offline() || needs.file(release.marker) || needs.program('chromium');

/**
 * One code-server and one browser for all the tests of a file. The server keeps its variables, so each test's world
 * is made in the same place, and `show` loads the window again for it.
 */
export function useChatWindow() {
  let folder, server, browser, page;
  const at = (...names) => join(folder, ...names);

  /** Sends a request to the extension in `scripted-chat`. */
  const ask = (...words) =>
    new Promise((resolve, reject) => {
      const sent = request({ socketPath: at('chat.sock'), method: 'POST', agent: false }, (response) => {
        json(response).then(
          ({ result, error }) => (error ? reject(new Error(error)) : resolve(result)),
          reject,
        );
      });
      sent.on('error', reject).end(JSON.stringify(words));
    });

  if (!chatNeeds()) {
    beforeAll(async () => {
      folder = realpathSync(mkdtempSync(join(tmpdir(), 'airlock-chat-')));
      cpSync(join(import.meta.dirname, 'scripted-chat'), at('extensions', 'scripted-chat'), {
        recursive: true,
      });
      mkdirSync(at('data', 'User'), { recursive: true });
      const world = createWorld({}, undefined, at('world'));
      await world.dispose();
      const env = { ...world.env, SHELL: '/bin/bash', SCRIPTED_CHAT_SOCKET: at('chat.sock') };
      const profile = ['--user-data-dir', at('data'), '--extensions-dir', at('extensions')];
      // Without a password only because nothing but these tests is in the network namespace.
      const flags = [
        ...profile,
        '--config',
        at('config.yaml'),
        '--auth',
        'none',
        '--disable-workspace-trust',
      ];
      server = await startCodeServer(release.editor, flags, env);
      ({ browser, page } = await openBrowser({ PATH: env.PATH, HOME: folder }));
    });
    afterEach(async ({ task }) => {
      if (task.result?.state === 'fail') await workbenchOf(page).screenshot(`failed ${task.name}`);
      await page.goto('about:blank');
    });
    afterAll(async () => {
      await browser?.close();
      await server?.stop();
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    });
  }

  return {
    ask,
    get page() {
      return page;
    },
    useWorld(files) {
      const world = createWorld(files, undefined, at('world'));
      onTestFinished(() => world.dispose());
      return world;
    },
    /** Loads the window, which then has the hooks and the MCP servers as they are now. */
    async show(world, settings = {}) {
      await page.goto('about:blank');
      await vi.waitUntil(
        () =>
          ask('isEnabled').then(
            () => false,
            () => true,
          ),
        PATIENT,
      );
      rmSync(at('chat.sock'), { force: true });
      writeFileSync(at('data', 'User', 'settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));
      await page.goto(`${server.url}?folder=${world.workspace}`, PATIENT);
      await vi.waitUntil(() => existsSync(at('chat.sock')), PATIENT);
      await ask('enable');
      await vi.waitUntil(() => ask('isEnabled'), PATIENT);
    },
  };
}
