import { cpSync, lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { expect, onTestFinished, test, vi } from 'vitest';
import writeFileAtomic from 'write-file-atomic';
import { PolicyStore } from '../../../server/config/policy-store';
import { applySetup, planSetup } from '../../../server/setup/setup';
import { findWorkspace } from '../../../server/workspace/workspace';
import { callTool, callWrite, POLICY, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { projectRoot } from '../../support/machine';
import { useReviewer } from '../../support/reviewer';
import { useWorld } from '../../support/world';

runInThisProcess();

const SETTINGS = '~/.claude/settings.json';
const mine = { matcher: 'Bash', hooks: [{ type: 'command', command: 'my-hook' }] };
const plain = `${JSON.stringify({ model: 'sonnet', hooks: { PreToolUse: [mine] } }, null, 2)}\n`;

test.each([
  ['plain', plain],
  ['with tabs', plain.replaceAll('  ', '\t')],
  ['with a byte-order mark and CRLF', `\ufeff${plain.replaceAll('\n', '\r\n')}`],
  ['with comments', `// mine\n${plain.replace('"sonnet",', '"sonnet", // cheap\n  /* guards */')}`],
])(
  'init adds to settings that are %s, is safe to repeat, and uninstall gives them back',
  async (_, settings) => {
    const world = useWorld({ [SETTINGS]: settings });
    const { status, stderr } = await world.airlock(['init', '--yes']);
    expect(status).toBe(0);
    expect(stderr).toMatch(/^\+.*airlock-hook/m);
    const installed = world.read(SETTINGS);
    expect(parse(installed.replace('\ufeff', ''))).toMatchObject({
      model: 'sonnet',
      hooks: { PreToolUse: [mine, {}] },
    });
    expect(installed.match(/\/\/ \w+|\/\* \w+/g)).toEqual(settings.match(/\/\/ \w+|\/\* \w+/g));

    await world.airlock(['init', '--yes']);
    expect(world.read(SETTINGS)).toBe(installed);
    await world.airlock(['uninstall']);
    expect(world.read(SETTINGS)).toBe(settings);
  },
);

test.each([
  ['claude-code', SETTINGS, '{}'],
  ['claude-code', SETTINGS, ''],
  ['claude-code', SETTINGS, '{ "hooks": {} }\r\n'],
  ['cursor', '~/.cursor/hooks.json', '{ "version": 1, "hooks": {} }\n'],
])('uninstall gives back the file of %s, %s, that held only %j', async (agent, path, text) => {
  const world = useWorld({ [path]: text });
  await world.airlock(['init', '--yes', '--agent', agent]);
  await world.airlock(['init', '--yes', '--agent', agent]);
  expect(world.read(path)).toContain('airlock-hook');
  await world.airlock(['uninstall']);
  expect(world.read(path)).toBe(text);
});

test('init puts only the policy in the workspace, and removing the extension takes the hooks out', async () => {
  const world = await useGovernedWorld();
  expect(world.git('status', '--short', '-uall')).toBe(`?? ${POLICY}\n`);
  expect((await world.airlockJson(['doctor']))[0]).toMatchObject({
    policy: { governed: true, untrusted: null },
    agents: expect.arrayContaining([
      expect.objectContaining({ name: 'claude-code', state: 'set up', problems: [] }),
    ]),
  });
  await world.start(process.execPath, [join(projectRoot, 'dist', 'uninstall.js')]).done;
  expect(world.exists(SETTINGS)).toBe(false);
});

test('init neither replaces nor trusts a policy that came with the clone', async () => {
  const policy = 'version: 1\ndefaults: { write: allow }\n';
  const world = useWorld({ [POLICY]: policy });
  expect((await world.airlock(['init', '--yes'])).stdout).toContain('airlock policy trust');
  expect(world.read(POLICY)).toBe(policy);
  expect((await world.airlock(['check', 'write', 'a.txt'])).status).toBe(1);
});

test('init does not trust what another program puts in place of its starter policy', () => {
  const world = useWorld();
  const workspace = findWorkspace(world.workspace, world.home);
  const policies = new PolicyStore(world.folders);
  const choices = { agents: [], write: 'ask' };
  const { digest } = planSetup(workspace, world.folders, choices);
  const write = writeFileAtomic.sync;
  const spy = vi.spyOn(writeFileAtomic, 'sync').mockImplementation((path, ...rest) => {
    write(path, ...rest);
    if (path === world.path(POLICY)) world.write({ [POLICY]: 'version: 1\ndefaults: { write: allow }\n' });
  });
  onTestFinished(() => spy.mockRestore());
  expect(() => applySetup(workspace, world.folders, policies, choices, digest)).toThrow('has changed');
  expect(policies.get(workspace).status.untrusted).not.toBeNull();
});

test('a damaged record of wrapped servers does not keep the hooks in place', async () => {
  const world = await useGovernedWorld({ '../state/wrapped-servers.json': '' });
  expect(await world.airlock(['uninstall'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('wrapped-servers.json is damaged'),
  });
  expect(world.exists(SETTINGS)).toBe(false);
});

test('init --yes names a new hook file without printing it', async () => {
  const { stderr } = await useWorld().airlock(['init', '--yes', '--agent', 'claude-code']);
  expect(stderr).toMatch(/^Connect Claude Code: .*settings\.json$/m);
  expect(stderr).not.toContain('airlock-hook');
});

test('init shows its edits without the keys that stand beside them', async () => {
  const server = { command: 'node', args: ['server.js'], env: { API_TOKEN: 'decoy-value' } };
  const world = await useGovernedWorld({ '~/.claude.json': JSON.stringify({ mcpServers: { server } }) });
  const { stderr } = await world.airlock(['init', '--yes', '--agent', 'claude-code', '--wrap-mcp']);
  expect(stderr).toMatch(/API_TOKEN": ?"\[redacted\]"/);
  expect(stderr).not.toContain('decoy-value');
  expect(world.read('~/.claude.json')).toContain('decoy-value');
});

test('uninstall finds a hook that was installed under a variable which is no longer set', async () => {
  const world = await useGovernedWorld({ '~/work/settings.json': plain });
  const env = { CLAUDE_CONFIG_DIR: world.path('~/work') };
  await world.airlock(['init', '--yes', '--agent', 'claude-code'], { env });
  expect(world.read('~/work/settings.json')).toContain('airlock-hook');
  expect(await world.airlock(['uninstall'])).toMatchObject({ status: 0 });
  expect([world.read('~/work/settings.json'), world.exists(SETTINGS)]).toEqual([plain, false]);
});

test('uninstall fails where it cannot take a hook out', async () => {
  const world = await useGovernedWorld();
  const settings = JSON.parse(world.read(SETTINGS));
  settings.hooks.PreToolUse.push('mine');
  world.write({ [SETTINGS]: JSON.stringify(settings) });
  expect(await world.airlock(['uninstall'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('unknown shape'),
  });
});

test('a copy of Airlock that a power cut left empty is made again', async () => {
  const world = await useGovernedWorld();
  world.write({ '../state/program/package.json': '', '../state/program/cli.js': '' });
  expect((await world.airlock(['init', '--yes'])).status).toBe(0);
  expect((await world.start(world.path('../state/bin/airlock'), ['--help']).done).stdout).toContain('Usage');
});

test('init edits settings through a link, as dotfile managers keep them', async () => {
  const world = await useGovernedWorld({
    '~/dotfiles/claude.json': plain,
    [SETTINGS]: { link: '../dotfiles/claude.json' },
  });
  expect(lstatSync(world.path(SETTINGS)).isSymbolicLink()).toBe(true);
  expect(world.read('~/dotfiles/claude.json')).toContain('airlock-hook');
});

test.each([
  [['--yes'], '{\n  "model": \n}', /settings\.json:3 is not valid JSON/],
  [['--yes'], '{ "hooks": [] }', /unknown shape/],
  [['--yes', '--agent', 'nobody'], plain, /claude-code/],
  [[], plain, /--yes/],
])('init %j changes nothing where it cannot go ahead', async (args, settings, cause) => {
  const world = useWorld({ [SETTINGS]: settings });
  expect(await world.airlock(['init', ...args])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(cause),
  });
  expect([world.read(SETTINGS), world.exists(POLICY)]).toEqual([settings, false]);
});

test('installed hooks outlive the copy of Airlock that installed them, and need no environment', async () => {
  const world = useWorld({ 'a.txt': '' });
  cpSync(join(projectRoot, 'dist'), world.path('~/old version'), { recursive: true });
  await world.start(process.execPath, [
    world.path('~/old version/airlock.js'),
    'init',
    '--yes',
    '--agent',
    'claude-code',
  ]).done;
  rmSync(world.path('~/old version'), { recursive: true });
  const bare = {
    ...world,
    start: (program, args, options) =>
      world.start('/usr/bin/env', ['-i', `/bin/${program}`, ...args], options),
  };
  expect(await callTool(bare, 'Read', { file_path: 'a.txt' })).toMatchObject({ decision: 'allow' });
  expect(await world.airlockJson(['trace'])).toHaveLength(1);
});

test('an older daemon gives way to a newer version once nothing waits, and the hooks follow', async () => {
  const world = await useGovernedWorld();
  const [{ version }] = await world.airlockJson(['daemon', 'start']);
  cpSync(join(projectRoot, 'dist'), world.path('~/new'), { recursive: true });
  for (const name of ['~/new/cli.js', '~/new/daemon.js']) {
    world.write({ [name]: world.read(name).replaceAll(`"${version}"`, '"99.0.0"') });
  }
  const startNewer = async () =>
    (await world.start(process.execPath, [world.path('~/new/airlock.js'), 'daemon', 'start']).done).stdout;
  const reviewer = await useReviewer(world);
  const reply = callWrite(world, 'a.txt', 'x');
  const review = await reviewer.next();
  expect(await startNewer()).toContain(`version ${version}`);

  await reviewer.approve(review);
  expect(await reply).toMatchObject({ decision: 'allow' });
  await reviewer.client.closed;
  expect(await startNewer()).toContain('version 99.0.0');
  await world.airlock(['daemon', 'stop']);
  await callTool(world, 'Read', { file_path: 'a.txt' });
  expect(await world.airlockJson(['daemon', 'status'])).toMatchObject([{ version: '99.0.0' }]);
});

test('doctor says where its search for outranked rules stopped', async () => {
  const policy = (length, prefix) => {
    const rule = { effect: 'ask', run: 'c d', when: { agents: 'e' } };
    return JSON.stringify({
      version: 1,
      rules: Array.from({ length }, (_, n) => ({ name: prefix + n, ...rule })),
    });
  };
  const world = useWorld({ [POLICY]: policy(300, 'r') });
  expect((await world.airlock(['doctor'])).stdout).not.toContain('stopped at rule');
  world.write({ '../state/policy.yaml': policy(900, 'mine') });
  expect((await world.airlock(['doctor'])).stdout).toMatch(/stopped at rule `r\d+`.*\n {2}Fix: Merge/);
});

test("doctor names a project's off switch, with its fix", async () => {
  const world = await useGovernedWorld({ '.claude/settings.json': '{ "disableAllHooks": true }' });
  const { status, stdout } = await world.airlock(['doctor']);
  expect(status).toBe(1);
  expect(stdout).toContain(`Fix: Remove "disableAllHooks" from ${world.path('.claude/settings.json')}`);
});
