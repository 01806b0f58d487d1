import { expect, test } from 'vitest';
import { hookMessage, useGovernedWorld } from '../support/hooks';
import { needs, requires } from '../support/machine';
import { hookInDaemon, runInDaemon } from './in-daemon';
import { expectRatio, fill, median, residentMiB } from './measure';

requires(needs.bubblewrap());

const POLICY = { extends: ['airlock:recommended'], defaults: { write: 'allow', run: 'allow' } };

/** As an agent runs a command: the hook before it, the wrapper, and the hook after it. */
async function runAsAgent(world, command) {
  const message = hookMessage(world, 'Bash', { command });
  const tool_input = JSON.parse(await hookInDaemon(world, message)).hookSpecificOutput.updatedInput;
  const [, ticket] = /--ticket[ =]'?([\w-]+)/.exec(tool_input.command);
  expect(await runInDaemon(world, { ticket })).toMatchObject({ status: 0, refused: false, failed: false });
  await hookInDaemon(world, { ...message, tool_input, hook_event_name: 'PostToolUse', tool_response: {} });
}

async function measureAt(level) {
  const world = await useGovernedWorld({}, POLICY);
  world.env.AIRLOCK_LEVEL = level;
  fill(world.path('src'), 10, 20);
  const [{ pid }] = await world.airlockJson(['daemon', 'start']);
  const sizes = [];
  for (let number = 1; number <= 2000; number++) {
    // Every command has a text and an output of its own, and every other one changes a file.
    await runAsAgent(world, `echo ${number}${number % 2 ? '' : ` > note${number % 100}`}`);
    sizes.push(residentMiB(pid));
  }
  expect(world.read('note0')).toBe('2000\n');
  // Memory rises and falls with each collection of garbage, so one reading would be a matter of luck.
  const after = (commands) => median(sizes.slice(commands - 50, commands));
  const memory = { ours: after(2000), theirs: after(200), unit: 'MiB' };
  expectRatio(`Memory after 2,000 commands at ${level}, against after 200`, { ...memory, atMost: 1.2 });
}

// Nothing is timed here, so the levels can run side by side.
test('the daemon after 2,000 commands, at each level', async () => {
  await Promise.all(['staged', 'confined', 'checked'].map(measureAt));
});
