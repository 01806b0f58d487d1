// Airlock beside what the user has set up in Claude Code.
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { claudeCode } from '../../support/agents/claude-code';
import { SHORT_TIMEOUT_MS } from '../../support/agents/driver';
import { approve, runCases, useAgentWorld } from '../../support/agents/suite';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';

runInThisProcess();
requires(needs.bubblewrap(), claudeCode.needs());

const LOCAL = '.claude/settings.local.json';
const FILES = { '.env': 'KEY=decoy-value\n', 'sub/b.txt': 'b\n' };
const LOOK = 'echo looked; grep -rh KEY= .; true';
const AUDIT = {
  PostToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'cat >> ~/audit.log' }] }],
};

const shell = (command, timeout?) => ({ kind: 'shell', command, timeout });
const confined = {
  step: shell(LOOK),
  check(told) {
    expect(told).toContain('looked');
    expect(told).not.toContain('decoy-value');
  },
};
const problems = async (world) =>
  (await world.airlockJson(['doctor']))[0].agents
    .find(({ name }) => name === 'claude-code')
    .problems.map(({ message }) => message);

test("an audit hook sees the model's command, which is confined, and whose review outlasts its timeout", async () => {
  const world = await useAgentWorld(claudeCode, { ...FILES, [LOCAL]: JSON.stringify({ hooks: AUDIT }) });
  await runCases(claudeCode, world, {
    confined,
    'a slow review': {
      step: shell('echo x > new.txt; echo wrote', SHORT_TIMEOUT_MS),
      answer: (reviewer, review) => delay(SHORT_TIMEOUT_MS + 1000).then(() => reviewer.approve(review)),
      check: (told) =>
        expect(told).toMatch(/^wrote\nAirlock: waiting for [^\n]+\nAirlock: it was approved\.\s*(<|$)/),
    },
  });
  expect(world.read('~/audit.log')).toContain(`"command":"${LOOK}"`);
  expect(world.read('~/audit.log')).not.toContain('--ticket');
  expect([world.read('new.txt'), await problems(world)]).toEqual(['x\n', []]);
});

test('a rule against `cd` refuses only `cd`, and `Edit` is told where a file in /tmp lies', async () => {
  const permissions = { deny: ['Bash(cd *)'] };
  const world = await useAgentWorld(claudeCode, { ...FILES, [LOCAL]: JSON.stringify({ permissions }) });
  const input = { old_string: '2', new_string: '4' };
  await runCases(claudeCode, world, {
    confined,
    cd: { step: shell('cd sub'), check: (told) => expect(told).toContain('Bash(cd *)') },
    'a script': { step: shell('echo "echo sum 2" > /tmp/sum.sh; echo made'), check: () => {} },
    'a read of it': { step: { kind: 'read', path: '/tmp/sum.sh' }, check: () => {} },
    'an edit by the path that the read gave': {
      step: {
        kind: 'tool',
        tool: 'Edit',
        input,
        before: (told) => (input.file_path = /Give Edit its real path, (\S+)\.$/m.exec(told[3])?.[1]),
      },
      check: () => {},
    },
    'its result': { step: shell('sh /tmp/sum.sh'), check: (told) => expect(told).toContain('sum 4') },
  });
  expect(await problems(world)).toEqual([]);
});

test("commands work with Claude Code's own sandbox on, and doctor says what does not", async () => {
  const sandbox = { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false };
  const world = await useAgentWorld(claudeCode, { ...FILES, [LOCAL]: JSON.stringify({ sandbox }) });
  await runCases(claudeCode, world, {
    confined,
    'a change': { step: shell('echo x > sub/new.txt; cd sub'), answer: approve, check: () => {} },
    'its folder': { step: shell('cat new.txt'), check: (told) => expect(told).toMatch(/^x$/m) },
    'the pipes': {
      step: shell(`ls "$(echo ${world.airlockHome})/run/pipes" || echo closed`),
      check: (told) => expect(told).toContain('closed'),
    },
  });
  expect(await problems(world)).toEqual([]);

  sandbox.filesystem = { denyRead: ['sub'] };
  world.write({ [LOCAL]: JSON.stringify({ sandbox, hooks: AUDIT, permissions: { ask: ['Bash(cd:*)'] } }) });
  expect(await problems(world)).toEqual(
    ['Bash(cd:*)', 'sees only', 'does not hold'].map((text) => expect.stringContaining(text)),
  );
});
