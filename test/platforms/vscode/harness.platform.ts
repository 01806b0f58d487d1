import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { codeServerRelease } from '../../../scripts/lib/vscode-tools.mjs';
import { harnessTools } from '../../../server/agents/vscode/harness';
import { copilot } from '../../support/agents/copilot';
import { agentSuite, runCases, says, step, useAgentWorld } from '../../support/agents/suite';
import { needs, requires } from '../../support/machine';
import { readingSaved, testTurnReview, unknownTools } from './both-agents';
import { harness } from './copilot-harness';

agentSuite(harness);

/** The SDK does not know the tools that VS Code adds, so their names are read from its bundles. */
function addedTools() {
  const read = (path) => readFileSync(join(codeServerRelease('newest').vscode, 'out/vs', path), 'utf8');
  const workbench = read('code/browser/workbench/workbench.js');
  const lists = [
    ...workbench.matchAll(/id:"vscode-\w+",referenceName:[^}]*members:(\[[^}]*)|\{OpenBrowserPage:[^}]*/g),
  ];
  return [
    ...lists.flatMap(([whole, members = whole]) => [...members.matchAll(/"(\w+)"/g)]),
    ...read('platform/agentHost/node/agentHostMain.js').matchAll(/name:"(\w+)",title:"[^"]*",description:/g),
  ].map(([, name]) => name);
}

describe('the Copilot harness', () => {
  requires(harness.needs(), needs.bubblewrap());

  test('is governed in its own ways', async () => {
    const world = await useAgentWorld(harness, { 'a.ts': '', 'b.txt': 'decoy', '.env': 'decoy' }, [
      { name: 'chat', effect: 'deny', read: 'b.txt', when: { agents: 'vscode' } },
    ]);
    const lent = { runTests: vi.fn(), problems: ({ filePaths }) => `Checked ${filePaths.join(' ')}` };
    const sql = (query) => step('sql', { description: 'Ask', query });
    const cases = {
      'a rule for VS Code': { step: { kind: 'read', path: 'b.txt' }, check: says('rule chat') },
      'its own database': { step: sql('SELECT 6 * 7'), check: says('42') },
      // The recommended policy allows the tool only because of this.
      'another database': {
        step: sql(`ATTACH DATABASE '${world.path('x.db')}' AS x`),
        check: says('not allowed'),
      },
      "the editor's tests": { step: step('runTests', {}), check: says('Use bash') },
      "the editor's problems": { step: step('problems', {}), check: says(/^(?!.*\.env)Checked.*a\.ts/) },
      'a long result': { step: { kind: 'shell', command: 'seq 1 3000' }, check: says('Saved to') },
      'the file that holds it': {
        step: readingSaved('view', (path) => ({ path, view_range: [2990, 3000] })),
        check: says('2999'),
      },
    };
    await runCases(harness, world, cases, { lent });
    expect(lent.runTests).not.toHaveBeenCalled();
    const { shown } = await harness.run(world, [{ kind: 'shell', command: 'echo mine' }]);
    expect(JSON.stringify(shown)).toContain('echo mine');
  });

  test('offers no tool that Airlock does not know', async () => {
    const world = await useAgentWorld(harness);
    const offered = [];
    for (const modelName of ['scripted', 'gpt-5.4', 'claude-sonnet-4.5', 'gemini-3-pro-preview'])
      offered.push(...(await harness.run(world, [], { modelName })).offered);
    const names = [...offered, ...addedTools()];
    expect(names).toEqual(
      expect.arrayContaining(['bash', 'apply_patch', 'runTests', 'clickElement', 'create_session']),
    );
    // `rg` is another name for `grep`.
    expect(
      unknownTools(
        names.filter((name) => name !== 'rg' && !name.startsWith('demo-')),
        harnessTools,
      ),
    ).toEqual([]);
  });

  testTurnReview(harness);
});

describe('Copilot CLI, which has the same runtime,', () => {
  requires(copilot.needs(), needs.bubblewrap());
  testTurnReview(copilot);
});
