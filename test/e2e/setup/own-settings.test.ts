import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { runInThisProcess } from '../../support/in-process';
import { needs, requires } from '../../support/machine';
import { useWorld } from '../../support/world';

runInThisProcess();
requires(needs.bubblewrap());

const SETTINGS = '~/.claude/settings.json';
const init = (world, ...more) => world.airlock(['init', '--yes', '--agent', 'claude-code', ...more]);

test("init carries over Claude Code's allowances, opens no credential, and names what it leaves", async () => {
  const allow = ['Edit(docs/**)', 'Read(~/**)', 'Read(//etc/app)', 'Read(~/linked/**)', 'Bash(npm test:*)'];
  allow.push('WebFetch(domain:example.com)', 'WebFetch', 'mcp__notes__list', 'mcp__stock', 'Edit([ab].txt)');
  const permissions = { allow, additionalDirectories: ['~/notes/', '~/.config/app', '../near'] };
  const env = {
    SHOP_NAME: 'Corner shop',
    SHOP_TOKEN: 'decoy-value',
    SHOP_URL: 'https://dev:decoy-value@example.com',
    BASH_ENV: 'start.sh',
    ANTHROPIC_MODEL: 'small',
  };
  const world = useWorld({
    [SETTINGS]: `\ufeff${JSON.stringify({ permissions, env })}\r\n`,
    '.claude/settings.local.json': JSON.stringify({ permissions: { allow: ['Edit(src/**)'] } }),
    '~/notes/plan.md': 'Sell pears.\n',
    '~/notes/.env': 'KEY=decoy-value\n',
    '~/.config/app/login': 'decoy-value\n',
    '~/linked': { link: '.config/app' },
  });
  const policy = join(world.airlockHome, 'policy.yaml');
  expect((await init(world)).stderr).toContain('run `airlock init` on a terminal');
  expect(world.exists(policy)).toBe(false);

  world.write({ [policy]: '# Mine\nversion: 1\nsandbox: { env: EDITION }\n' });
  const { stderr, status } = await init(world);
  expect(status, stderr).toBe(0);
  const written = world.read(policy);
  const rule = (name, more) => ({
    name: `claude-code-${name}`,
    effect: 'allow',
    when: { agents: ['claude-code'] },
    ...more,
  });
  const { rules, ...settings } = parse(written);
  const carried = rules.filter(({ name }) => !name.startsWith('registry-'));
  expect({ ...settings, rules: carried }).toEqual({
    version: 1,
    sandbox: { env: ['EDITION', 'SHOP_NAME'] },
    rules: [
      rule('reads', { read: ['~/notes'] }),
      rule('edits', { write: ['docs/**'] }),
      rule('fetches', { methods: ['GET', 'HEAD'], net: ['example.com'] }),
      rule('tools', { tool: ['notes/list', 'stock/*'] }),
    ],
  });
  const left = stderr.split('\n').filter((line) => line.startsWith('Not carried over'));
  expect(left.map((line) => /: (.+?)\. [A-Z]/.exec(line)[1])).toEqual([
    'Read(~/**), Read(//etc/app), Read(~/linked/**), ~/.config/app',
    'Bash(npm test:*)',
    'WebFetch, Edit([ab].txt)',
    'edits in ~/notes/, edits in ~/.config/app, edits in ../near',
    '../near',
    'SHOP_TOKEN, SHOP_URL, BASH_ENV',
    'Edit(src/**)',
  ]);
  await init(world);
  expect(world.read(policy)).toBe(written);

  const script = 'env; grep -rh . ~/notes ~/.config/ ~/linked/';
  const { stdout } = await world.airlock(['run', '--agent', 'claude-code', '--', 'sh', '-c', script], {
    env,
  });
  expect(stdout).toMatch(/SHOP_NAME=Corner shop[^]*Sell pears/);
  expect(stdout).not.toContain('decoy-value');
});

test('init --wrap-mcp leaves a file that git tracks, also behind a link, and says so', async () => {
  const servers = JSON.stringify({ mcpServers: { stock: { command: 'node', args: ['stock.js'] } } });
  const world = useWorld({ '.mcp.json': servers, 'mine.json': servers });
  world.write({ '~/.claude.json': { link: world.path('mine.json') } });
  world.git('add', '-A');
  const { stderr } = await init(world, '--wrap-mcp');
  expect(stderr.match(/is not wrapped: git tracks that file/g)).toHaveLength(2);
  expect([world.read('.mcp.json'), world.read('~/.claude.json')]).toEqual([servers, servers]);

  world.git('rm', '-q', '--cached', 'mine.json');
  await init(world, '--wrap-mcp');
  expect(world.read('~/.claude.json')).toContain(world.airlockHome);
  expect(world.read('.mcp.json')).toBe(servers);
});
