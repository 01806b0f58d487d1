import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { claudeCodeNeeds, runClaudeCode } from '../../support/claude-code';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { installNotesServer, officialServer, useMcp, useMcpWorld } from '../../support/mcp';
import { replacing, useReviewer } from '../../support/reviewer';
import { useSite } from '../../support/servers';
import { airlockBin } from '../../support/world';

runInThisProcess();

requires(needs.bubblewrap());

test('a server that cannot start says how to mend that', async () => {
  const world = useMcpWorld(
    {
      '~/data/settings.txt': 'x',
      '~/server.js': "require('fs').readFileSync(process.env.HOME + '/data/settings.txt')",
    },
    'rules: [{ name: no-perl, effect: deny, run: perl }]',
  );
  const start = (...args) => world.airlock(['mcp', ...args], { input: null });
  const server = ['--', 'node', world.path('~/server.js')];
  expect(await start('--name', 'a', ...server)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--read PATH'),
  });
  expect(await start('--name', 'a', '--read', world.path('~/data'), ...server)).toMatchObject({ status: 0 });
  expect(await start('--name', 'a', '--', 'perl')).toMatchObject({
    status: 77,
    stderr: expect.stringContaining('no-perl'),
  });
  for (const args of [server, ['--name', 'a'], ['--name', 'airlock', ...server]])
    expect(await start(...args)).toMatchObject({ status: 2, stdout: '' });
});

test('a server in the workspace reads by the policy, and what it writes outside a call is judged', async () => {
  const world = useMcpWorld(
    {
      'package.json': '{}',
      'private.txt': 'decoy',
      'server.sh': 'cat private.txt >&2; echo a > open.txt; echo b > closed.txt',
    },
    `rules:
  - { name: private, effect: ask, read: private.txt }
  - { name: open, effect: allow, write: open.txt }
  - { name: closed, effect: deny, write: closed.txt }`,
  );
  const { stderr } = await world.airlock(['mcp', '--name', 'a', '--', 'sh', 'server.sh'], { input: null });
  expect(stderr).toMatch(/private.txt: No such file.*closed.txt did not land/s);
  expect([world.exists('open.txt'), world.exists('closed.txt')]).toEqual([true, false]);
});

test('npx starts an installed server, and a download that is refused names the fix', async () => {
  const registry = await useSite();
  const world = useMcpWorld({
    'package.json': '{}',
    '.npmrc': `registry=http://localhost:${registry.port}\nfetch-retries=0\n`,
  });
  const [, program] = installNotesServer(world);
  chmodSync(program, 0o755);
  world.write({ 'node_modules/.bin/notes': { link: program } });
  const { tools } = await useMcp(world, [
    '--name',
    'notes',
    '--read',
    world.path('~/notes'),
    '--',
    'npx',
    'notes',
  ]);
  expect(await tools()).toContain('add');
  await expect(useMcp(world, ['--name', 'b', '--', 'npx', '-y', 'absent'])).rejects.toThrow(
    'allow your registry',
  );
  expect(registry.connections).toBe(0);
});

test('lines that are no call get an error or nothing, and never reach the server unjudged', async () => {
  const world = useMcpWorld({}, 'defaults: { tool: deny, write: allow }');
  const args = [airlockBin, 'mcp', '--name', 'notes', '--', ...installNotesServer(world)];
  const { child, output, done } = world.start(process.execPath, args, { input: null });
  const call = { jsonrpc: '2.0', method: 'tools/call', params: { name: 'add', arguments: { text: 'x' } } };
  const lines = [call, [{ ...call, id: 1 }], { ...call, id: 2, params: {} }, { ...call, id: 3 }].map((one) =>
    JSON.stringify(one),
  );
  child.stdin.write(`\ufeff${['not JSON', ...lines].join('\r\n')}\r\n`);
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toContain('"id":3');
  const replies = output.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(replies.map(({ error, result }) => error?.code ?? result.isError)).toEqual([
    -32_600,
    -32_600,
    -32_602,
    true,
  ]);
  child.stdin.write('x'.repeat(17 << 20));
  expect(await done).toMatchObject({ status: 125, stderr: expect.stringContaining('larger than 16 MiB') });
  expect(world.exists('notes.txt')).toBe(false);
});

describe('the published Claude Code CLI', () => {
  requires(claudeCodeNeeds(), needs.file(officialServer('filesystem')));

  test('uses its own server once init has wrapped it, and the governed tools', async () => {
    const world = useMcpWorld(
      { 'a.txt': 'one\n', '.env': 'decoy' },
      'rules: [{ name: fs, effect: allow, tool: [fs/*, airlock/*] }]',
    );
    const mcpServers = {
      fs: { command: 'node', args: [officialServer('filesystem'), '.'] },
      airlock: { command: 'node', args: [airlockBin, 'mcp'] },
    };
    const settings = JSON.stringify({ mcpServers }, null, 2);
    world.write({ '~/.claude.json': settings });
    const init = (...more) => world.airlock(['init', '--yes', '--agent', 'claude-code', ...more]);
    expect((await init()).stderr).toContain('--wrap-mcp');
    expect(world.read('~/.claude.json')).toBe(settings);
    expect((await init('--wrap-mcp')).stderr).toContain('Put fs behind Airlock');

    const reviewer = await useReviewer(world);
    const write = (content) => ({
      tool: 'mcp__fs__write_file',
      input: { path: world.path('a.txt'), content },
    });
    const agent = runClaudeCode(
      world,
      [write('two\n'), write('three\n'), { tool: 'mcp__airlock__read', input: { path: '.env' } }],
      { args: ['--allowedTools', 'mcp__fs', 'mcp__airlock'], env: { MCP_CONNECTION_NONBLOCKING: 'false' } },
    );
    await reviewer.approve(await reviewer.next(), replacing('a.txt', 'mine\n'));
    await reviewer.deny(await reviewer.next(), 'not that');
    const { told } = await agent;
    expect(told).toEqual(
      ['+mine', 'not that', 'Airlock denied'].map((text) => expect.stringContaining(text)),
    );
    expect(world.read('a.txt')).toBe('mine\n');
    const calls = (await world.airlockJson(['trace'])).filter(({ action }) => action !== 'run');
    expect(calls.map(({ target, outcome }) => `${target} ${outcome}`)).toEqual([
      'fs/write_file modified',
      'fs/write_file denied',
      '.env denied',
    ]);

    await world.airlock(['uninstall']);
    expect(JSON.parse(world.read('~/.claude.json')).mcpServers).toEqual(mcpServers);
  });
});
