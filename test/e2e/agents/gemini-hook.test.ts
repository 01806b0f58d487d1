import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gemini, SETTINGS } from '../../support/agents/gemini';
import { useAgentWorld } from '../../support/agents/suite';
import { runInThisProcess } from '../../support/in-process';
import { replacing, useReviewer } from '../../support/reviewer';

runInThisProcess();

let sent = 0;

/** A captured message, moved into `world` and given a time of its own. */
function captured(world, name, more = {}) {
  const text = readFileSync(join(import.meta.dirname, 'fixtures', 'gemini', `${name}.json`), 'utf8');
  const moved = text.replaceAll('"/workspace', `"${world.workspace}`).replaceAll('/home/user', world.home);
  return { ...JSON.parse(moved), timestamp: new Date(sent++).toISOString(), ...more };
}

async function send(world, message, event = message.hook_event_name) {
  const [{ command }] = JSON.parse(world.read(SETTINGS)).hooks[event][0].hooks;
  const { status, stdout, stderr } = await world.start('sh', ['-c', command], {
    input: JSON.stringify(message),
  }).done;
  expect(status, stderr).toBe(0);
  return stdout.trim() ? JSON.parse(stdout) : null;
}

const replay = (world, name, more?) => send(world, captured(world, name, more));
const call = (world, tool_name, tool_input) => replay(world, 'BeforeTool.grep', { tool_name, tool_input });
const denial = (reason) => ({ decision: 'deny', reason: expect.stringMatching(reason) });

describe("Gemini CLI's hook", () => {
  test('takes a captured conversation, and a message that comes twice as one call', async () => {
    const world = await useAgentWorld(gemini, { 'existing.txt': 'alpha\nbeta\n' }, [
      { name: 'demo', effect: 'deny', tool: 'demo/echo', args: { text: 'ORIGINAL*' } },
      // Without it, a call with unexpected arguments would wait for a review.
      { name: 'odd', effect: 'deny', tool: 'gemini/read_file' },
    ]);
    const reviewer = await useReviewer(world);
    expect((await replay(world, 'SessionStart')).hookSpecificOutput.additionalContext).toContain(
      'Airlock governs',
    );
    expect(await replay(world, 'BeforeAgent')).toBeNull();

    const edit = captured(world, 'BeforeTool.edit');
    const replies = Promise.all([send(world, edit), send(world, edit)]);
    await reviewer.approve(await reviewer.next(), replacing('existing.txt', 'mine\n'));
    const [first, second] = await replies;
    expect(second).toEqual(first);
    const { tool_input } = first.hookSpecificOutput;
    expect(tool_input).toMatchObject({
      instruction: 'change',
      old_string: 'alpha\nbeta\n',
      new_string: 'mine\n',
    });
    world.write({ 'existing.txt': 'other\n' });
    const report = await replay(world, 'BeforeTool.edit', { hook_event_name: 'AfterTool', tool_input });
    expect(report.hookSpecificOutput.additionalContext).toMatch(/user modified[^]*does not hold the bytes/);

    expect(await replay(world, 'BeforeTool.mcp')).toEqual(denial(/rule demo/));
    expect(await call(world, 'read_file', { file_path: 1 })).toEqual(denial(/unexpected arguments/));
    expect(await send(world, { hook_event_name: 'BeforeTool' })).toEqual(denial(/malformed/));
    const readOwn = (name) =>
      call(world, 'read_file', { file_path: world.path(`~/.gemini/tmp/workspace/${name}`) });
    expect(await readOwn('tool-outputs/long.txt')).toEqual({ decision: 'allow' });
    expect(await readOwn('chats/other.jsonl')).toEqual(denial(/Airlock denied/));
    await replay(world, 'SessionEnd');
    const calls = await world.airlockJson(['trace']);
    expect(calls.filter(({ target }) => target === 'existing.txt')).toHaveLength(1);
  });

  test('lets no result through that it cannot vouch for', async () => {
    const files = { 'existing.txt': 'alpha\n', '.env': 'decoy', '.gitignore': '.env\n' };
    const world = await useAgentWorld(gemini, files);
    expect(await replay(world, 'AfterTool.grep')).toEqual(denial(/did not see the search start/));

    const { tool_input } = (await replay(world, 'BeforeTool.grep')).hookSpecificOutput;
    const after = (more) => replay(world, 'AfterTool.grep', { tool_input, ...more });
    expect((await after()).decision).toBeUndefined();
    for (const llmContent of ['Found 1 match:\n---\nFile: .env\nL1: decoy\n---', '.env:1:decoy'])
      expect(await after({ tool_response: { llmContent } })).toEqual(
        denial(/^(?![^]*decoy).*\nNothing was found/),
      );

    const many = (await call(world, 'read_many_files', { include: ['**'] })).hookSpecificOutput.tool_input;
    expect(many.exclude).toEqual(['.env/**']);
    const read = (...files) =>
      after({ tool_name: 'read_many_files', tool_input: many, tool_response: { returnDisplay: { files } } });
    expect((await read('existing.txt')).decision).toBeUndefined();
    expect(await read('existing.txt', '../elsewhere')).toEqual(denial(/withheld/));
  });

  test("takes calls for a subagent's while it runs, and gives it none of its parent's grants", async () => {
    const world = await useAgentWorld(gemini, {}, [{ name: 'echo', effect: 'ask', run: 'echo' }]);
    const reviewer = await useReviewer(world);
    const asked = replay(world, 'BeforeTool.shell-in-subagent');
    const review = await reviewer.next();
    await reviewer.approve(review, { remember: review.remember });
    await asked;

    await replay(world, 'BeforeTool.spawn');
    expect(await call(world, 'invoke_agent', { agent_name: 'cli_help' })).toEqual(denial(/another kind/));
    const inside = replay(world, 'BeforeTool.shell-in-subagent');
    const again = await reviewer.next();
    expect(again.agent).toBe('gemini/generalist');
    await reviewer.deny(again);
    await inside;
    await replay(world, 'AfterTool.spawn');
    expect((await replay(world, 'BeforeTool.shell-in-subagent')).decision).toBe('allow');

    await replay(world, 'BeforeTool.spawn');
    await replay(world, 'BeforeAgent');
    expect((await replay(world, 'BeforeTool.shell-in-subagent')).decision).toBe('allow');
  });

  test("keeps to the user's list of allowed commands, and doctor names each obstacle", async () => {
    const world = await useAgentWorld(gemini);
    const project = {
      hooksConfig: { enabled: false, disabled: ['airlock-BeforeTool', 'mine'] },
      security: { folderTrust: { enabled: false } },
      tools: { allowed: ['run_shell_command(git status)', 'run_shell_command(ls)'] },
    };
    world.write({
      '.gemini/settings.json': `\ufeff// mine\r\n${JSON.stringify(project)}`,
      '~/.gemini/trustedFolders.json': JSON.stringify({
        [world.base]: 'TRUST_FOLDER',
        [world.workspace]: 'DO_NOT_TRUST',
      }),
    });
    const run = (command) => replay(world, 'BeforeTool.shell', { tool_input: { command } });
    expect((await run('ls -l && git status')).decision).toBe('allow');
    for (const command of ['ls; git log', 'lsof'])
      expect(await run(command)).toEqual(denial(/own settings deny/));

    const [{ agents }] = await world.airlockJson(['doctor']);
    expect(agents.find(({ name }) => name === 'gemini').problems.map(({ message }) => message)).toEqual(
      [
        'hooks are switched off',
        'airlock-BeforeTool',
        'does not trust',
        'deny every command',
        'each edit',
      ].map((words) => expect.stringContaining(words)),
    );
  });
});
