// What a person sees and can do in the agents' own interactive interfaces.
import { expect, onTestFinished, test } from 'vitest';
import { claudeCode } from '../../support/agents/claude-code';
import { codex, providerSettings } from '../../support/agents/codex';
import { startResponsesModel } from '../../support/agents/responses-model';
import { useAgentWorld } from '../../support/agents/suite';
import { needs, requires, testTool } from '../../support/machine';
import { patchOf } from '../../support/patches';
import { useReviewer } from '../../support/reviewer';
import { startScriptedModel } from '../../support/scripted-model';
import { useTerminal } from '../../support/tmux';

requires(needs.bubblewrap(), needs.program('tmux'), claudeCode.needs(), codex.needs());

const COMMAND = 'echo pears >> stock.txt';
const HINT = 'Airlock: if this waits, answer in VS Code or `airlock review`';
const NEWS = /your earlier command[^]*stock\.txt did not land/;
const FILES = { 'stock.txt': 'apples\n' };

/** The model runs `COMMAND`, and after the next prompt writes `new.txt`. Gives what it is told then. */
async function interruptAndGoOn(world, terminal, model, shownCommand, whileWaiting) {
  onTestFinished(() => model.close());
  const reviewer = await useReviewer(world);
  await terminal.type('Do the task');
  await reviewer.next();
  await terminal.shows(whileWaiting);
  expect(terminal.screen()).toContain(shownCommand);
  expect(await reviewer.list()).toMatchObject([{ target: COMMAND }]);

  terminal.press('Escape');
  await terminal.shows(/interrupted/i);
  await expect.poll(() => reviewer.list(), { timeout: 20_000 }).toEqual([]);
  // The changes are shelved after their review has ended.
  await expect.poll(() => reviewer.list(true), { timeout: 20_000 }).toMatchObject([{ target: COMMAND }]);

  await terminal.type('Go on');
  await terminal.shows(RegExp(`Go on[^]*${HINT}`));
  await reviewer.approve(await reviewer.next());
  await terminal.shows('Done.');
  expect([world.read('stock.txt'), world.read('new.txt')]).toEqual(['apples\n', 'new\n']);
  return model.told[1];
}

test('Claude Code shows the command and where its review waits, and Esc withdraws that', async () => {
  const world = await useAgentWorld(claudeCode, FILES);
  claudeCode.terminal.prepare(world);
  const model = await startScriptedModel([
    { tool: 'Bash', input: { command: COMMAND } },
    { tool: 'Write', input: { file_path: world.path('new.txt'), content: 'new\n' } },
  ]);
  const terminal = useTerminal(world, [testTool('claude'), '--permission-mode', 'default'], {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'made-up-key',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    TMPDIR: world.base,
  });
  await terminal.shows('for shortcuts');
  expect(await interruptAndGoOn(world, terminal, model, COMMAND, 'its changes wait in VS Code or')).toMatch(
    NEWS,
  );
});

test('Codex shows the command and where its review waits, and Esc withdraws that', async () => {
  const world = await useAgentWorld(codex, FILES);
  codex.terminal.prepare(world);
  const model = await startResponsesModel([
    { tool: 'exec_command', input: { cmd: COMMAND, yield_time_ms: 30_000 } },
    { tool: 'apply_patch', input: patchOf('*** Add File: new.txt', '+new') },
  ]);
  const settings = [...providerSettings(model).flatMap((one) => ['-c', one]), ...codex.terminal.with];
  const words = [testTool('codex'), '-s', 'workspace-write', '-m', 'gpt-5.5', ...settings];
  const terminal = useTerminal(world, words, { MADE_UP_KEY: 'made-up' });
  await terminal.shows('2. Use existing model');
  terminal.press('Down', 'Enter');
  await terminal.shows('Ask Codex to do anything');
  expect(await interruptAndGoOn(world, terminal, model, `# ${COMMAND}`, HINT)).toMatch(NEWS);
});
