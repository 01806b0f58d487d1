import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { resolveCliPathFromVSCodeExecutablePath } from '@vscode/test-electron';
import { _electron, chromium } from 'playwright-core';
import { downloadedDesktop } from '../../../scripts/lib/desktop-editor.mjs';
import { createProfile, findCodeServer, startCodeServer } from '../../../scripts/lib/editors.mjs';
import { findProgram, needs } from '../../support/machine';
import { workbenchOf } from './workbench';

const viewport = { width: 1280, height: 760 };

/** The same in both editors, so that one set of selectors serves. */
const baseSettings = {
  'workbench.colorTheme': 'Default Dark Modern',
  'workbench.reduceMotion': 'on',
  'workbench.tips.enabled': false,
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'window.dialogStyle': 'custom',
  'window.menuStyle': 'custom',
  'window.titleBarStyle': 'custom',
  'files.autoSave': 'off',
  'editor.minimap.enabled': false,
  'editor.autoClosingBrackets': 'never',
  'editor.autoClosingQuotes': 'never',
  'editor.autoSurround': 'never',
  'remote.autoForwardPorts': false,
  'editor.quickSuggestions': { other: false },
  'editor.suggestOnTriggerCharacters': false,
  'security.workspace.trust.startupPrompt': 'never',
  'terminal.integrated.gpuAcceleration': 'off',
  // Scenarios write a `.bashrc`, and the login shell of whoever runs the tests may be another.
  'terminal.integrated.defaultProfile.linux': 'bash',
  'git.enabled': false,
  'workbench.quickOpen.closeOnFocusLost': false,
  'workbench.commandPalette.experimental.suggestCommands': false,
  'workbench.commandPalette.experimental.enableNaturalLanguageSearch': false,
  // The language server for JavaScript takes a core for seconds, and no test needs it.
  'typescript.tsserver.useSyntaxServer': 'always',
  'workbench.hover.delay': 60_000,
  'typescript.disableAutomaticTypeAcquisition': true,
};

/** One key clears the window between tests, which is much quicker than the palette. */
const resetBinding = {
  key: 'ctrl+alt+f9',
  command: 'runCommands',
  args: {
    commands: [
      'workbench.action.closeQuickOpen',
      ...Array(6).fill('workbench.action.revertAndCloseActiveEditor'),
      'workbench.action.closeAllEditors',
      'workbench.action.closePanel',
      'notifications.clearAll',
    ],
  },
};

/** Desktop VS Code where it has been downloaded, unless AIRLOCK_TEST_EDITOR is `code-server`. */
const desktop = process.env.AIRLOCK_TEST_EDITOR === 'code-server' ? undefined : downloadedDesktop();

export const browserNeeds = () =>
  needs.offline() || (!findCodeServer() && 'code-server is not installed') || needs.program('chromium');

export const editorNeeds = () => (desktop ? needs.offline() : browserNeeds());

export async function openBrowser(env) {
  const browser = await chromium.launch({ executablePath: findProgram('chromium'), env });
  return { browser, page: await browser.newPage({ viewport }) };
}

async function launchCodeServer({ profile, env, settings, flags, open, editor = findCodeServer() }) {
  // Without a password only because nothing but these tests is in the network namespace.
  const own = [...createProfile(editor, profile, env, settings), '--auth', 'none'];
  const [server, { browser, page }] = await Promise.all([
    startCodeServer(editor, [...own, ...flags], env),
    openBrowser(env),
  ]);
  await page.goto(`${server.url}?${open.endsWith('.code-workspace') ? 'workspace' : 'folder'}=${open}`, {
    timeout: 120_000,
  });
  async function openSecondWindow(beforeLoading?) {
    const second = await browser.newPage({ viewport });
    await beforeLoading?.(second);
    await second.goto(page.url(), { timeout: 120_000 });
    return second;
  }
  return { page, openSecondWindow, close: () => browser.close().finally(server.stop) };
}

async function launchDesktop({ profile, env, settings, flags, open }) {
  const own = createProfile([resolveCliPathFromVSCodeExecutablePath(desktop)], profile, env, settings);
  const headless = ['--no-sandbox', '--disable-gpu', '--ozone-platform=headless', '--password-store=basic'];
  const app = await _electron.launch({
    executablePath: desktop,
    args: [...own, ...flags, ...headless, '--skip-welcome', '--skip-release-notes', open],
    env,
  });
  const page = await app.firstWindow();
  await page.setViewportSize(viewport);
  async function openSecondWindow() {
    const [second] = await Promise.all([
      app.waitForEvent('window'),
      workbenchOf(page).command('Duplicate As Workspace in New Window'),
    ]);
    return second;
  }
  return { page, openSecondWindow, close: () => app.close() };
}

/** Opens a world in a real editor that has the packaged extension, and nothing else. `codeServer` is the command of a particular one. */
export function launchEditor(
  world,
  { open = world.workspace, env = {}, settings = {}, trusted = true, codeServer } = {},
) {
  const profile = join(world.base, 'profile');
  mkdirSync(join(profile, 'data', 'User'), { recursive: true });
  writeFileSync(join(profile, 'data', 'User', 'keybindings.json'), JSON.stringify([resetBinding]));
  return (desktop && !codeServer ? launchDesktop : launchCodeServer)({
    editor: codeServer,
    profile,
    open,
    env: { ...world.env, ...env },
    settings: { ...baseSettings, ...settings },
    flags: trusted ? ['--disable-workspace-trust'] : [],
  });
}
