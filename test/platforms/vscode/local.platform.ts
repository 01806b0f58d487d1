import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { codeServerRelease } from '../../../scripts/lib/vscode-tools.mjs';
import { tools } from '../../../server/agents/vscode/tools';
import { expectText, workbenchOf } from '../../editor/support/workbench';
import { agentSuite, runCases, says, step, useAgentWorld } from '../../support/agents/suite';
import { needs, requires } from '../../support/machine';
import { readingSaved, testTurnReview, unknownTools } from './both-agents';
import { useChatWindow } from './chat-window';
import { localAgent } from './local-agent';

const window = useChatWindow();
const driver = localAgent(window);

agentSuite(driver);

/** Some tools are offered only to certain models, on the desktop or behind a setting. The bundle lists them all. */
function toolsInBundle() {
  const bundle = readFileSync(
    join(codeServerRelease('newest').vscode, 'extensions/copilot/dist/extension.js'),
    'utf8',
  );
  const [list] = /\w+\.ApplyPatch="apply_patch"[^)]*/.exec(bundle);
  return [...list.matchAll(/"(\w+)"/g)].map(([, name]) => name);
}

describe("VS Code's Local agent", () => {
  requires(driver.needs(), needs.bubblewrap());

  test('is governed in its own ways, and offers no tool that Airlock does not know', async () => {
    const world = await useAgentWorld(
      driver,
      {
        'src/a.ts': 'export const token = 1;\n',
        'src/.env': 'token=decoy\n',
        'hr/scan.png': 'decoy',
        'hr/broken.json': '{ "decoy" 1 }',
        'src/broken.json': '{ "shown" 1 }',
      },
      [
        { name: 'hr', effect: 'deny', read: 'hr' },
        // This stands for a person's approval of a tool that is not judged as anything else.
        {
          name: 'any-tool',
          effect: 'allow',
          tool: ['vscode/vscode_renameSymbol', 'vscode/create_directory'],
        },
      ],
    );
    const open = (path) => window.ask('open', world.path(path));
    const told = await runCases(driver, world, {
      'a hidden image': {
        step: step('view_image', { filePath: world.path('hr/scan.png') }),
        check: says('rule hr'),
      },
      'a rename': {
        step: step('vscode_renameSymbol', {
          symbol: 'token',
          newName: 'other',
          filePath: 'src/a.ts',
          lineContent: 'token',
        }),
        check: (text) =>
          expect([text, world.read('src/a.ts')]).toEqual([
            expect.stringContaining('grep_search'),
            'export const token = 1;\n',
          ]),
      },
      'a new folder': {
        step: step('create_directory', { dirPath: world.path('new') }),
        check: () => expect(world.exists('new')).toBe(false),
      },
      'the changed files': { step: step('get_changed_files', {}), check: says('git diff') },
      'a search in a folder with a hidden file': {
        step: step('grep_search', { query: 'token', isRegexp: false, includePattern: 'src/**' }),
        check: says(/Not an error[^]*src\/a.ts:1:export const token/),
      },
      'a search that VS Code can do itself': {
        step: step('grep_search', { query: 'token', isRegexp: false, includePattern: '**/*.ts' }),
        check: says(/^(?![^]*Airlock)[^]*export const token/),
      },
      'a search for names': {
        step: step('file_search', { query: '**/*.json' }),
        check: says(/^(?![^]*hr\/)[^]*src\/broken.json/),
      },
      'all problems, while a hidden file with one is open': {
        step: {
          ...step('get_errors', {}),
          before: () => open('hr/broken.json').then(() => open('src/broken.json')),
        },
        check: says('"shown" 1'),
      },
      'a note': {
        step: step('memory', { command: 'create', path: '/memories/session/a.md', file_text: 'x' }),
        check: says('created'),
      },
      'a long result': {
        step: { kind: 'shell', command: 'seq -f %040g 400' },
        check: says('written to file'),
      },
      'the file that holds it': {
        step: readingSaved('read_file', (filePath) => ({ filePath, startLine: 390, endLine: 400 })),
        check: says('0399'),
      },
      'a command with quotes': {
        step: { kind: 'shell', command: "echo 'two words'" },
        check: says('two words'),
      },
    });
    expect(told.join('\n')).not.toContain('decoy');

    const chat = window.page.locator('.interactive-session');
    await chat.getByText(/Completed \d+ steps/).click();
    await expectText(chat).toContain("echo 'two words'");
    await workbenchOf(window.page).screenshot('local agent');

    const { offered } = await driver.run(world, []);
    const names = [...offered, ...toolsInBundle()];
    expect([offered.includes('read_file'), toolsInBundle().includes('click_element')]).toEqual([true, true]);
    expect(
      unknownTools(
        names.filter((name) => !name.startsWith('mcp_')),
        tools,
      ),
    ).toEqual([]);
  });

  testTurnReview(driver);
});
