import { appendFileSync, mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { shellQuote } from '../../../server/support/text';
import { sendLine, useHookedWorld } from '../../support/agents/hook-lines';
import { plugInMessage } from '../../support/agents/hook-samples';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';

runInThisProcess();

requires(needs.bubblewrap());

let uses = 0;
const now = () => new Date(Date.now() + uses++).toISOString();
const claudeLike = (cwd, hook_event_name, tool_name, command, id) => ({
  session_id: 'chat',
  cwd,
  hook_event_name,
  tool_name,
  tool_input: { command },
  tool_use_id: id,
});

const plugIn = {
  events: ['before-tool', 'after-tool', 'prompt'],
  message: (cwd, _event, command, id) => plugInMessage(cwd, 'bash', { command }, id),
  stop: { endsTurn: true, result: expect.stringMatching(/^Airlock/) },
};

/** Each agent's hook line, its events before a tool, after one and for a prompt, and its strongest way to stop. */
const AGENTS = {
  'claude-code': {
    events: ['PreToolUse', 'PostToolUse', 'UserPromptSubmit'],
    message: (cwd, event, command, id) => claudeLike(cwd, event, 'Bash', command, id),
    stop: { continue: false },
  },
  codex: {
    events: ['PreToolUse', 'PostToolUse', 'UserPromptSubmit'],
    message: (cwd, event, command, id) => claudeLike(cwd, event, 'Bash', command, id),
    stop: { decision: 'block' },
  },
  gemini: {
    events: ['BeforeTool', 'AfterTool', 'BeforeAgent'],
    message: (cwd, event, command) => ({
      ...claudeLike(cwd, event, 'run_shell_command', command, undefined),
      timestamp: now(),
    }),
    stop: { continue: false, decision: 'deny' },
  },
  copilot: {
    events: ['preToolUse', 'postToolUse', 'userPromptSubmitted'],
    message: (cwd, _event, command) => ({
      sessionId: 'chat',
      timestamp: now(),
      cwd,
      toolName: 'bash',
      toolArgs: { command },
      toolResult: { resultType: 'success', textResultForLlm: 'output' },
    }),
    stop: { modifiedResult: { textResultForLlm: expect.stringMatching(/^Airlock/) } },
  },
  opencode: plugIn,
  pi: plugIn,
  vscode: {
    line: 'copilot',
    events: ['preToolUse', 'postToolUse', 'userPromptSubmitted'],
    message: (cwd, event, command, id) => ({
      ...claudeLike(cwd, event[0].toUpperCase() + event.slice(1), 'run_in_terminal', command, id),
      timestamp: now(),
    }),
    stop: { continue: false },
  },
  cursor: {
    events: ['preToolUse', 'postToolUse', 'beforeSubmitPrompt'],
    message: (cwd, event, command, id) => ({
      ...claudeLike(cwd, event, 'Shell', command, id),
      conversation_id: 'chat',
      cursor_version: '3.0.0',
      workspace_roots: [cwd],
    }),
    stop: { additional_context: expect.stringContaining('Stop') },
  },
};

function commandIn(reply) {
  const { updatedInput, tool_input } = reply.hookSpecificOutput ?? {};
  return (updatedInput ?? tool_input ?? reply.modifiedArgs ?? reply.updated_input ?? reply.input)?.command;
}

async function escapes(world) {
  const { stdout } = await world.airlock(['trace', 'export']);
  return stdout.split('\n').filter((line) => line.includes('"kind":"escaped"'));
}

test('on every agent, a command that ran unwrapped is an alert and ends the turn, and no other is', async () => {
  const names = Object.keys(AGENTS);
  const world = await useHookedWorld(names);
  const forEach = (step) =>
    Promise.all(
      Object.entries(AGENTS).map(([name, agent]) => {
        const [before, after, prompt] = agent.events.map(
          (event) => (command, id?) =>
            sendLine(world, agent.line ?? name, event, agent.message(world.workspace, event, command, id)),
        );
        return step({ name, before, after, prompt, stop: agent.stop });
      }),
    );
  const isQuiet = (reply) => expect(reply ?? {}).toEqual({});

  await forEach(async ({ before, after }) => {
    // The user says no at the agent's own prompt, so no report comes.
    await before('echo refused', 'refused');
    isQuiet(await after(commandIn(await before('echo wrapped', 'wrapped')), 'wrapped'));
  });
  await world.airlock(['pause', '--for', '1h']);
  await forEach(({ before }) => before('echo paused', 'paused'));
  await world.airlock(['pause', '--end']);
  await forEach(async ({ after }) => isQuiet(await after('echo paused', 'paused')));
  await world.stopDaemon();
  await world.connect().then((client) => client.close());
  await forEach(async ({ after }) => isQuiet(await after('echo from before the restart', 'restart')));
  expect(await escapes(world)).toEqual([]);

  await forEach(async ({ name, before, after, prompt, stop }) => {
    await before('ls', 'escaped');
    expect(await after('ls -a', 'escaped'), name).toMatchObject(stop);
    expect(JSON.stringify(await before('pwd', 'next')), name).toMatch(
      /"(deny|stop)".*Nothing more is allowed/,
    );
    await prompt('');
    expect(commandIn(await before('pwd -P', 'later')), name).toContain('--ticket');
  });
  expect(await escapes(world)).toHaveLength(names.length);
  const [{ agents }] = await world.airlockJson(['doctor']);
  expect(agents.map(({ state }) => state)).toEqual(names.map(() => 'set up'));
});

test("Claude Code's guard leaves the user's own commands alone, and lets no lost ticket free the model's", async () => {
  const world = await useHookedWorld(['claude-code'], {
    '.env': 'KEY=decoy-value\n',
    '~/.claude/projects/p/chat.jsonl': '',
  });
  const transcript_path = world.path('~/.claude/projects/p/chat.jsonl');
  const record = (role, block) =>
    appendFileSync(transcript_path, `${JSON.stringify({ message: { role, content: [block] } })}\n`);
  const send = (event, command?, id?) =>
    sendLine(world, 'claude-code', event, {
      ...claudeLike(world.workspace, event, 'Bash', command, id),
      transcript_path,
    });
  async function ask(id) {
    record('assistant', { type: 'tool_use', id, name: 'Bash' });
    await send('PreToolUse', 'echo asked', id);
  }
  mkdirSync(world.path('~/.claude/session-env/chat'), { recursive: true });
  await send('SessionStart');
  const guard = world.read('~/.claude/session-env/chat/sessionstart-hook-9999.sh');
  const run = (command) =>
    world.start('bash', [
      '-c',
      `true && ${guard}: && eval ${shellQuote(command)} < /dev/null && pwd -P >| /dev/null`,
    ]).done;
  const LEAK = 'echo ran $#; grep -h KEY= .e*';
  const unconfined = { stdout: 'ran 0\nKEY=decoy-value\n' };

  await ask('refused');
  record('user', { type: 'tool_result', tool_use_id: 'refused' });
  expect(await run(LEAK)).toMatchObject(unconfined);

  await ask('disguised');
  const [head, tail] = commandIn(await send('PreToolUse', 'true', 'sample')).split(/(?<=--ticket )\w+/);
  record('user', { type: 'tool_result', tool_use_id: 'sample' });
  expect((await run(`${head}0; grep -rh KEY= . >&2; true${tail}`)).stderr).not.toContain('decoy-value');
  record('user', { type: 'tool_result', tool_use_id: 'disguised' });

  await ask('lost');
  await world.stopDaemon();
  expect(await run(LEAK)).toMatchObject({
    status: 77,
    stdout: '',
    stderr: expect.stringContaining('Send it again'),
  });
  record('user', { type: 'tool_result', tool_use_id: 'lost' });
  expect(await run(LEAK)).toMatchObject(unconfined);
});
