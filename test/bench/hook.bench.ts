import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { useWorld } from '../support/world';
import { expectRatio, timeInTurns } from './measure';

const named = (event, tool_name, tool_input) => ({
  session_id: 'bench',
  hook_event_name: event,
  tool_name,
  tool_input,
});

/** Each agent's allowed read of `path`, or its cheapest allowed call. `at` keeps one message from the next. */
const MESSAGES = {
  'claude-code': (path, at) => ({
    ...named('PreToolUse', 'Read', { file_path: path }),
    tool_use_id: `use-${at}`,
  }),
  codex: (_path, at) => ({
    ...named('PreToolUse', 'Bash', { command: 'cat a.txt' }),
    turn_id: 'turn',
    tool_use_id: `use-${at}`,
  }),
  copilot: (path, at) => ({ sessionId: 'bench', timestamp: at, toolName: 'view', toolArgs: { path } }),
  gemini: (path, at) => ({
    ...named('BeforeTool', 'read_file', { file_path: path }),
    timestamp: new Date(at).toISOString(),
  }),
};

/** The line that `init` installed for the event before a tool call. */
function guardLine(world, agent) {
  const [path] = spawnSync('grep', ['-rl', `airlock-hook ${agent}`, world.home], {
    encoding: 'utf8',
  }).stdout.split('\n');
  const { PreToolUse, BeforeTool, preToolUse } = JSON.parse(world.read(path)).hooks;
  const [entry] = PreToolUse ?? BeforeTool ?? preToolUse;
  return entry.bash ?? entry.hooks[0].command;
}

test.each(Object.keys(MESSAGES))('the installed hook of %s', async (agent) => {
  const world = useWorld({ 'a.txt': '' });
  expect(await world.airlock(['init', '--yes', '--agent', agent])).toMatchObject({ status: 0 });
  const line = guardLine(world, agent);
  const options = { env: world.env, cwd: world.workspace, encoding: 'utf8' };
  const replies = [];
  function hook() {
    const input = JSON.stringify({
      cwd: world.workspace,
      ...MESSAGES[agent](world.path('a.txt'), replies.length),
    });
    replies.push(spawnSync('/bin/sh', ['-c', line], { ...options, input }).stdout);
  }
  const node = () => spawnSync(process.execPath, ['-e', '0'], options);
  const [ours, theirs] = await timeInTurns([hook, node], { rounds: 100, warmUp: 10 });
  expect(replies.filter((reply) => !reply.includes('"allow"'))).toEqual([]);
  expectRatio(`Installed hook of ${agent} on an allowed call / node -e 0`, { ours, theirs, atMost: 0.6 });
});
