import { linkSync, rmSync } from 'node:fs';
import { beforeAll, expect, test, vi } from 'vitest';
import { SettingsFile } from '../../../server/agents/common/setup/settings-file';
import { agentNamed } from '../../../server/setup/agents';
import { AGENTS, installedLine, sendHook } from './agents';
import { AIRLOCK, NODE, useWine } from './wine';

const createWindowsWorld = useWine();
const NAMES = Object.keys(AGENTS);
const LAUNCHER = '~/AppData/Local/airlock/bin/airlock-hook.cmd';
const NO_SECRETS = {
  defaults: { read: 'allow' },
  rules: [{ name: 'secrets', effect: 'deny', read: ['.env', 'clé.txt'] }],
};

const reading = (world, file_path) => ({
  session_id: 'chat',
  cwd: world.workspace,
  hook_event_name: 'PreToolUse',
  tool_name: 'Read',
  tool_input: { file_path },
  tool_use_id: file_path,
});

// `init` starts PowerShell for each line that it tries, so most tests share a user who is set up without it.
let world;
beforeAll(async () => {
  world = createWindowsWorld({ 'clé.txt': 'decoy\n', [LAUNCHER]: '' });
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  for (const name of NAMES) {
    const settings = new SettingsFile(AGENTS[name].file, '{}');
    agentNamed(name).addHooks(settings, `${world.state}\\bin\\airlock-hook`);
    world.write({ [AGENTS[name].file]: settings.text });
  }
  platform.mockRestore();
  await world.trust(NO_SECRETS);
  // A daemon writes the launchers as it starts.
  const { stderr } = await world.airlock(['daemon', 'start']);
  // On a busy machine, Wine's first start of one can outlast the command's patience.
  expect(stderr).toMatch(/^$|it timed out/);
  const isRunning = async () => (await world.airlock(['daemon', 'status'])).stdout.startsWith('Running');
  await vi.waitUntil(isRunning, { timeout: 120_000 });
  await world.airlock(['daemon', 'stop']);
});

test("every agent's lines pass their trial in PowerShell", async () => {
  const world = createWindowsWorld();
  // Wine's first start of PowerShell can take longer than a trial may.
  expect(await world.powerShell('exit 3')).toMatchObject({ status: 3 });
  const { status, stdout } = await world.airlock([
    'init',
    '--yes',
    ...NAMES.flatMap((name) => ['--agent', name]),
  ]);
  expect(stdout.match(/ {2}set up$/gm), stdout).toHaveLength(NAMES.length);
  expect(stdout).toMatch(/^Level +checked\n.*WSL 2 gives it one/m);
  expect(status).toBe(0);
}, 1_800_000);

test('a hook starts the daemon, and judges names that are not ASCII', async () => {
  expect((await world.airlock(['daemon', 'status'])).stdout).toBe('Not running\n');
  const read = (path) => sendHook(world, 'claude-code', reading(world, path));
  expect(await read(world.path('CLÉ.txt'))).toMatchObject({
    decision: 'deny',
    told: expect.stringContaining('rule secrets'),
  });
  expect((await read(world.path('README.md'))).decision).not.toBe('deny');
});

test("a daemon that a hook starts does not hold the agent's pipes open, though PowerShell reads the hook's output", async () => {
  await world.airlock(['daemon', 'stop']);
  const line = installedLine(world, 'gemini').replace('--confirm', '--confirm 2>&1 | Write-Output');
  expect(await world.powerShell(line, { input: '{"airlock_decoy":"first"}' })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('decoy first'),
  });
  expect((await world.airlock(['daemon', 'status'])).stdout).toMatch(/^Running/);
});

test('each line ends in status 2 with a reason, whatever has become of the launcher', async () => {
  const whole = world.read(LAUNCHER);
  // A running daemon would mend it.
  await world.airlock(['daemon', 'stop']);
  const damage = {
    emptied: () => world.write({ [LAUNCHER]: '' }),
    'cut short': () => world.write({ [LAUNCHER]: whole.slice(0, whole.indexOf(' hook %*')) }),
    'without its Node': () => world.write({ [LAUNCHER]: whole.replace('node.exe', 'gone.exe') }),
    missing: () => rmSync(world.onLinux(LAUNCHER)),
  };
  for (const [how, cause] of Object.entries(damage)) {
    cause();
    for (const name of how === 'emptied' ? NAMES : ['gemini', 'cursor']) {
      const { status, stderr } = await sendHook(world, name, AGENTS[name].command(world.workspace, 'dir'));
      expect({ how, name, status, stderr }).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("Airlock's hook did not allow this call"),
      });
    }
  }
  const { stdout } = await sendHook(world, 'copilot', {});
  expect(JSON.parse(stdout)).toMatchObject({ permissionDecision: 'deny' });

  await world.airlock(['daemon', 'start']);
  expect(world.read(LAUNCHER)).toBe(whole);
});

test("Codex's line fails where Codex falls back on cmd, and its entry has a failure block the call", async () => {
  const line = installedLine(world, 'codex');
  const { status } = await world.run('cmd.exe', ['/C', `"${line}"`], { verbatim: true });
  expect(status).not.toBe(0);
  expect(JSON.parse(world.read(AGENTS.codex.file)).hooks.PreToolUse[0].hooks[0].onFailure).toBe('block');
});

test('Cursor is refused without PowerShell 7, and its line denies what 5.1 would garble', async () => {
  const other = createWindowsWorld();
  const env = { PATH: 'C:\\windows\\system32' };
  expect(await other.airlock(['init', '--yes', '--agent', 'cursor'], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Cursor.* cannot be governed here.*garbles.*Install PowerShell 7/),
  });
  expect(other.exists(AGENTS.cursor.file)).toBe(false);

  const asVersion5 = "$PSVersionTable.PSVersion = [version]'5.1'; ";
  expect(await sendHook(world, 'cursor', { cwd: 'Zoë' }, asVersion5)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('garbles'),
  });
  expect(await sendHook(world, 'cursor', { airlock_decoy: 'plain' }, asVersion5)).toMatchObject({
    decision: 'deny',
    stdout: expect.stringContaining('decoy plain'),
  });
});

test('each daemon has a pipe of another name, which serves nobody without its password', async () => {
  const start = async () => {
    expect(await world.airlock(['daemon', 'start'])).toMatchObject({ status: 0 });
    return world.read(`${world.state}\\run\\pipe`).split('\n');
  };
  const [address, password] = await start();
  const ask = `const socket = net.connect(process.argv[1]);
    socket.on('error', () => {}).on('data', (data) => console.log(String(data)));
    socket.write(process.argv[2] + 'POST /hook/none HTTP/1.1\\r\\nHost: airlock\\r\\nConnection: close\\r\\n\\r\\n');`;
  expect((await world.run(NODE, ['-e', ask, address, password])).stdout).toContain('HTTP/1.1 404');
  expect((await world.run(NODE, ['-e', ask, address, '0'.repeat(64)])).stdout).toBe('');

  await world.airlock(['daemon', 'stop']);
  expect((await start())[0]).not.toBe(address);
});

test("a state folder outside the user's profile is refused", async () => {
  const env = { AIRLOCK_HOME: 'C:\\shared\\airlock' };
  for (const args of [
    ['daemon', 'start'],
    ['init', '--yes'],
  ])
    expect((await world.airlock(args, { env })).stderr).toContain(
      'other users may be able to read C:\\shared',
    );
});

test("a Node in the user's profile is found though their name is not ASCII", async () => {
  const world = createWindowsWorld({ '~/tools/keep': '' });
  const [usual, own] = [world.onLinux(NODE), world.onLinux('~/tools/node.exe')];
  linkSync(usual, own);
  const init = [AIRLOCK, 'init', '--yes', '--agent', 'gemini'];
  expect(await world.run(world.path('~/tools/node.exe'), init)).toMatchObject({ status: 0 });
  expect(world.read(LAUNCHER)).toContain('%~dp0..\\..\\..\\..\\tools\\node.exe');
});

test('the lines come out again', async () => {
  const present = () => NAMES.filter((name) => world.exists(AGENTS[name].file));
  expect(present()).toEqual(NAMES);
  expect(await world.airlock(['uninstall'])).toMatchObject({ status: 0 });
  expect(present()).toEqual([]);
});
