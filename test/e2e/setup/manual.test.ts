import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createProgram } from '../../../server/cli/program';
import { needs, requires } from '../../support/machine';
import { codeOf, example, pages, stepsOf } from '../../support/manual';
import { installNotesServer, useMcp } from '../../support/mcp';
import { useReviewer } from '../../support/reviewer';
import { airlockBin, useWorld } from '../../support/world';

const FIRST_PAGE = 'docs/getting-started.md';
/** Agents' flags, words of the status bar, and a flag that only Airlock's own scripts pass. */
const LOOKALIKES = [
  '--bare',
  '--safe-mode',
  '--ephemeral',
  '--deny-tool',
  '--deny-url',
  '--pure',
  '--no-extensions',
  '--mcp-config',
  'policy error',
  'policy not trusted',
  'airlock run --from-shell',
];

/** A project with a remote, `airlock` on the PATH, and a stand-in for an agent. */
function useProject() {
  const world = useWorld({
    'README.md': '# Shop\n',
    '~/bin/airlock': { link: airlockBin },
    '~/bin/claude': '#!/bin/sh\ntest -n "$AIRLOCK_SESSION"\n',
  });
  chmodSync(world.path('~/bin/claude'), 0o755);
  world.env.PATH = `${world.path('~/bin')}:${world.env.PATH}`;
  world.git('add', '.');
  world.git('commit', '-qm', 'Open the shop');
  world.git('init', '-q', '--bare', '../remote.git');
  world.git('remote', 'add', 'origin', world.path('../remote.git'));
  return world;
}

/** Approves every review, and gives what was asked about. */
async function approveAll(world) {
  const reviewer = await useReviewer(world);
  const asked = new Map();
  reviewer.client.on('review/changed', ({ reviews }) => {
    for (const review of reviews.filter(({ id }) => !asked.has(id))) {
      asked.set(review.id, review.target);
      void reviewer.approve(review);
    }
  });
  return () => [...asked.values()];
}

const withoutPresetLines = (text) => text.replace(/(?<=airlock:recommended):\d+/g, '');

async function follow(world, page) {
  for (const { marks, text } of page.blocks) if (marks.scope) world.write({ [marks.scope]: text });
  for (const { at, text, marks, output } of stepsOf(page)) {
    const { status, stdout, stderr } = await world.start('sh', ['-ec', text]).done;
    expect(status, `${at}\n${stdout}${stderr}`).toBe(Number(marks.status ?? 0));
    expect(output && withoutPresetLines(stdout), at).toBe(output && withoutPresetLines(output.text));
  }
}

describe('the examples', () => {
  requires(needs.bubblewrap());

  test('lead to a reviewed commit and push, and the other pages go on from there', async () => {
    const world = useProject();
    const asked = await approveAll(world);
    const first = pages.find(({ path }) => path === FIRST_PAGE);
    await follow(world, first);
    expect(asked()).toEqual([expect.stringContaining('sed -i'), expect.stringContaining('git push')]);
    expect(world.git('-C', '../remote.git', 'show', 'main:README.md')).toBe('# Store\n');
    expect(world.git('status', '--porcelain')).toBe('');

    for (const page of pages) if (page !== first) await follow(world, page);
  });

  test("of an MCP client's settings give it the governed tools", async () => {
    const { command, args } = JSON.parse(example('mcp-client')).mcpServers.airlock;
    expect([command, args[0]]).toEqual(['airlock', 'mcp']);
    const { call } = await useMcp(useWorld({ 'README.md': '# Shop\n' }), args.slice(1));
    expect((await call('read', { path: 'README.md' })).text).toContain('# Shop');
  });

  test('of a wrapped server start it', async () => {
    const world = useWorld();
    const [command, first, ...args] = example('mcp-wrapper').trim().replace('~', world.home).split(' ');
    expect([command, first]).toEqual(['airlock', 'mcp']);
    installNotesServer(world);
    world.write({ [args.at(-1)!]: world.read('~/notes/lib/server.js') });
    const { client } = await useMcp(world, args, { env: { TRACKER_TOKEN: 'made-up-token' } });
    expect((await client.listTools()).tools).not.toEqual([]);
  });
});

test('every command and flag that the manual names exists', async () => {
  const program = createProgram();
  const child = (command, word) => command.commands.find((one) => one.name() === word);
  const flagsOf = (command) => ['--help', ...command.options.flatMap(({ long, short }) => [long, short])];
  const everyFlag = (command) => [...flagsOf(command), ...command.commands.flatMap(everyFlag)];

  function isWrong(code) {
    const [first] = code.split(' ');
    if (/^--\w/.test(first)) return !everyFlag(program).includes(first);
    // In prose, a command often goes without `airlock`.
    const line = /(?:^|[ ('])airlock (.*)/.exec(code)?.[1] ?? (child(program, first) ? code : '');
    const words = line.split(/ -- | #|[)']/)[0].match(/\S+/g) ?? [];
    let command = program;
    while (child(command, words[0])) command = child(command, words.shift());
    if (command.name() === 'grant') command = child(command, 'add');
    if (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? '')) return true;
    return words.some((word) => /^--?\w/.test(word) && !flagsOf(command).includes(word));
  }
  const mistakes = ['airlock sweep', 'session thaw', 'airlock run --yes -- ls', '--sweep'];
  const named = pages.flatMap(codeOf).filter((code) => !LOOKALIKES.includes(code));
  expect([...mistakes, ...named].filter(isWrong)).toEqual(mistakes);
});
