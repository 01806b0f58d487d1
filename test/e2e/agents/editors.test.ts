import { describe, expect, test } from 'vitest';
import { sendLine, useHookedWorld } from '../../support/agents/hook-lines';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { patchOf } from '../../support/patches';
import { replacing, useReviewer } from '../../support/reviewer';

runInThisProcess();

const FILES = { 'a.ts': 'one\r\ntwo\r\n', 'b.ts': 'three\n', '.env': 'decoy\n', 'free/x': 'x\n' };
const RULES = [
  { name: 'free', effect: 'allow', write: 'free' },
  // Only a call with unexpected arguments meets this rule.
  { name: 'odd', effect: 'deny', tool: ['vscode/read_file', 'cursor/Delete'] },
];
const holding = (text) => expect.stringContaining(text);

let uses = 0;

async function standing(world, agent) {
  return (await world.airlockJson(['doctor']))[0].agents.find(({ name }) => name === agent);
}

describe('messages that are written from the contract', () => {
  requires(needs.bubblewrap());

  test("of VS Code's agent", async () => {
    const world = await useHookedWorld(['vscode'], FILES, RULES);
    const reviewer = await useReviewer(world);
    const message = (tool_name, tool_input, hook_event_name = 'PreToolUse') => ({
      timestamp: new Date().toISOString(),
      hook_event_name,
      session_id: 'chat',
      cwd: world.workspace,
      tool_name,
      tool_input,
      tool_use_id: `use-${uses++}`,
    });
    const send = async (tool, input) =>
      (await sendLine(world, 'copilot', 'preToolUse', message(tool, input))).hookSpecificOutput;
    const allowed = { permissionDecision: 'allow' };
    const stopped = (text) => ({ permissionDecision: 'deny', permissionDecisionReason: holding(text) });
    const filePath = world.path('a.ts');

    for (const [tool, input, expected] of [
      ['read_file', { filePath }, allowed],
      ['read_file', { filePath: world.path('.env') }, stopped('Airlock denied')],
      ['read_file', {}, stopped('unexpected arguments')],
      ['grep_search', { query: 'o', includePattern: '**/*.ts' }, allowed],
      ['insert_edit_into_file', { filePath, code: 'x' }, stopped('replace_string_in_file')],
      ['insert_edit_into_file', { filePath: world.path('free/x'), code: 'x' }, allowed],
      ['replace_string_in_file', { filePath, oldString: 'none', newString: '' }, stopped('not in the file')],
      ['create_file', { filePath: world.path('free/new'), content: 'new' }, stopped('Not an error')],
      [
        'apply_patch',
        { input: '*** Begin Patch\n*** Add File: free/p\n+p\n*** End Patch' },
        stopped('Not an error'),
      ],
      ['run_task', { id: 'build' }, stopped('outside the sandbox')],
      ['fetch_webpage', { urls: ['http://127.0.0.1:9/'] }, stopped('Airlock denied')],
    ])
      expect.soft(await send(tool, input), JSON.stringify([tool, input])).toMatchObject(expected);
    expect(['free/new', 'free/p'].map(world.read)).toEqual(['new', 'p\n']);

    const fromElsewhere = {
      ...message('apply_patch', {
        input: patchOf('*** Add File: a', '+a', `*** Delete File: ${world.path('.env')}`),
      }),
      session_id: 'elsewhere',
      cwd: world.home,
    };
    expect((await sendLine(world, 'copilot', 'preToolUse', fromElsewhere)).hookSpecificOutput).toMatchObject(
      stopped('Airlock denied'),
    );

    const edit = send('multi_replace_string_in_file', {
      replacements: [
        { filePath, oldString: 'one\ntwo', newString: '1\n2' },
        { filePath: world.path('b.ts'), oldString: 'three', newString: '3' },
      ],
    });
    await reviewer.approve(await reviewer.next(), replacing('b.ts', 'mine\n'));
    expect(await edit).toMatchObject(stopped('user modified'));
    expect(['a.ts', 'b.ts'].map(world.read)).toEqual(['1\r\n2\r\n', 'mine\n']);

    const mcp = send('mcp_post_send_mail', { to: 'a' });
    await reviewer.approve(await reviewer.next(), { args: { to: 'b' } });
    expect(await mcp).toMatchObject(stopped('Send it again with {"to":"b"}'));

    const typed = { command: "grep -rhE 'decoy|mine' .", explanation: 'Look', later: true };
    const { updatedInput } = await send('run_in_terminal', typed);
    expect(updatedInput).toMatchObject({ explanation: 'Look', later: true });
    expect((await world.start('sh', ['-c', updatedInput.command]).done).stdout).toBe('mine\n');
    const report = (ran) =>
      sendLine(world, 'copilot', 'postToolUse', message('run_in_terminal', ran, 'PostToolUse'));
    expect([await report(updatedInput), await report(typed)]).toEqual([
      null,
      { continue: false, stopReason: holding('outside') },
    ]);
    await world.airlock(['pause', '--for', '1h']);
    expect(await report(typed)).toBeNull();

    expect(new Set((await world.airlockJson(['trace'])).map(({ agent }) => agent))).toEqual(
      new Set(['vscode']),
    );
    world.write({ '.vscode/settings.json': '{ "chat.useHooks": false, /* for now */ }' });
    expect(await standing(world, 'vscode')).toMatchObject({
      problems: [{ message: holding('not admitted') }, { fix: holding('chat.useHooks') }],
    });
  });

  test('of Cursor', async () => {
    const theirs =
      '{\n  "version": 1,\n  "hooks": {\n    "stop": [\n      {\n        "command": "theirs"\n      }\n    ]\n  }\n}\n';
    const world = await useHookedWorld(
      ['cursor', 'claude-code'],
      { ...FILES, '~/.cursor/hooks.json': theirs },
      RULES,
    );
    const reviewer = await useReviewer(world);
    const common = { conversation_id: 'chat', cursor_version: '3.0.0', workspace_roots: [world.workspace] };
    const send = (hook_event_name, more) =>
      sendLine(world, 'cursor', hook_event_name, { ...common, hook_event_name, ...more });
    const use = (tool_name, tool_input) => ({ tool_name, tool_input, tool_use_id: `use-${uses++}` });
    const byClaudeLine = (more) =>
      sendLine(world, 'claude-code', 'PreToolUse', { ...common, hook_event_name: 'preToolUse', ...more });
    const allowed = { permission: 'allow' };
    const stopped = (text) => ({
      permission: 'deny',
      agent_message: holding(text),
      user_message: holding(text),
    });
    const file_path = world.path('b.ts');

    expect(await byClaudeLine(use('MCP:send', {}))).toEqual(stopped('init --agent cursor'));
    for (const [event, more, expected] of [
      ['beforeSubmitPrompt', { prompt: 'Go' }, { continue: true }],
      ['preToolUse', use('Read', { file_path }), allowed],
      ['preToolUse', use('Read', { file_path: world.path('.env') }), stopped('Airlock denied')],
      ['beforeReadFile', { file_path: world.path('.env') }, stopped('Airlock denied')],
      ['beforeReadFile', { file_path }, allowed],
      ['preToolUse', use('Grep', { pattern: 'o' }), stopped('Shell')],
      [
        'preToolUse',
        use('Write', { file_path, old_string: 'three', new_string: '3' }),
        stopped('cannot be known'),
      ],
      ['preToolUse', use('Write', { file_path: world.path('free/x'), content: 'y' }), allowed],
      ['preToolUse', use('Delete', { path: file_path }), stopped('unexpected arguments')],
      ['preToolUse', use('Delete', { file_path: world.path('free/absent') }), stopped('Nothing was changed')],
      ['preToolUse', use('MCP:send', {}), allowed],
      [
        'beforeMCPExecution',
        { tool_name: 'send', tool_input: '{', mcp_server_name: 'post' },
        stopped('malformed'),
      ],
      ['beforeShellExecution', { command: 'ls' }, stopped('outside the sandbox')],
      ['beforeShellExecution', { command: 'ls', conversation_id: 'elsewhere', workspace_roots: [] }, allowed],
    ])
      expect.soft(await send(event, more), JSON.stringify([event, more])).toEqual(expected);

    const write = use('Write', { file_path, content: '3\n' });
    const both = Promise.all([send('preToolUse', write), byClaudeLine(write)]);
    await reviewer.approve(await reviewer.next(), replacing('b.ts', 'mine\n'));
    expect(await both).toEqual(Array(2).fill(stopped('user modified')));

    const mcp = send('beforeMCPExecution', {
      tool_name: 'send',
      tool_input: '{"to":"a"}',
      mcp_server_name: 'post',
    });
    const review = await reviewer.next();
    await reviewer.approve(review);
    expect([review.target, await mcp]).toEqual(['post/send', allowed]);

    const shell = use('Shell', {
      command: "grep -rhE 'decoy|mine' ..",
      working_directory: world.path('free'),
    });
    const { command } = (await send('preToolUse', shell)).updated_input;
    expect(await send('beforeShellExecution', { command })).toEqual(allowed);
    expect(await send('beforeShellExecution', { command: `${command}; ls` })).toEqual(stopped('outside'));
    // As in Cursor's own sandbox, there is no socket, and only /tmp can be written.
    const sandbox = `--ro-bind / / --dev /dev --bind /tmp /tmp --tmpfs ${world.airlockHome}/run --unshare-net`;
    const ran = await world.start('bwrap', [...sandbox.split(' '), 'sh', '-c', command]).done;
    expect(ran).toMatchObject({ stdout: 'mine\n', status: 0 });

    const project = `~/.cursor/projects/${world.workspace.slice(1).replace(/[^a-z\d]+/gi, '-')}`;
    world.write({
      [`${project}/agent-tools/1.txt`]: 'saved',
      '~/.cursor/projects/other/agent-tools/1.txt': 'x',
    });
    for (const [folder, expected] of [
      [project, allowed],
      ['~/.cursor/projects/other', stopped('Airlock denied')],
    ] as const) {
      const saved = { file_path: world.path(`${folder}/agent-tools/1.txt`) };
      expect([await send('preToolUse', use('Read', saved)), await send('beforeReadFile', saved)]).toEqual([
        expected,
        expected,
      ]);
    }

    // Cursor gives up on a command whose changes wait. The model hears of them after its next call, which is allowed.
    const late = (await send('preToolUse', use('Shell', { command: 'echo late > b.ts' }))).updated_input;
    const { child, done } = world.start('sh', ['-c', `exec ${late.command}`]);
    const waiting = await reviewer.next();
    child.kill();
    await done;
    await reviewer.deny(waiting, 'Not like this');
    const next = use('Read', { file_path: world.path('a.ts') });
    expect(await send('preToolUse', next)).toEqual(allowed);
    expect(await send('postToolUse', next)).toEqual({ additional_context: holding('Not like this') });

    world.write({ '~/.cursor/sandbox.json': '{ "disableTmpWrite": true }' });
    expect((await standing(world, 'cursor')).problems).toMatchObject([{ fix: holding('disableTmpWrite') }]);
    world.write({ '.cursor/sandbox.json': '{ "type": "insecure_none" }' });

    expect(await standing(world, 'cursor')).toMatchObject({ title: holding('untested'), problems: [] });
    // One broken file holds Airlock's hooks, and one never did.
    world.write({
      '~/.claude/settings.json': `${world.read('~/.claude/settings.json')}}`,
      '~/.gemini/settings.json': '{',
    });
    expect((await world.airlock(['uninstall'])).stderr).toMatch(
      /^[^\n]*\.claude[^\n]*not valid JSON[^\n]*\n$/,
    );
    expect(world.read('~/.cursor/hooks.json')).toBe(theirs);
  });
});
