import { beforeAll, expect, test } from 'vitest';
import { rules } from '../../support/judging';
import { AGENTS } from './agents';
import { AIRLOCK, BASH, NODE, useWine } from './wine';

const createWindowsWorld = useWine();
let world;
beforeAll(async () => {
  world = createWindowsWorld({
    'sub/keep': '',
    'show.cmd': '@node -p "JSON.stringify(process.argv)" -- %*\r\n',
  });
  await world.trust({
    defaults: { read: 'allow', write: 'ask', run: 'allow' },
    rules: rules(
      ['deny', 'run', ['git push', 'npm publish']],
      ['allow', 'run', '*'],
      ['allow', 'write', 'free*'],
    ),
  });
});

/** hooks.platform.ts tries the hook lines, so these tests save PowerShell's start. */
async function hook(name, message) {
  const [line, event] = ['copilot', 'vscode'].includes(name)
    ? ['copilot', 'preToolUse']
    : [name, message.hook_event_name];
  const { stdout, stderr } = await world.airlock(['hook', line, event], { input: JSON.stringify(message) });
  expect(stderr).toBe('');
  return AGENTS[name].read(JSON.parse(stdout || '{}'));
}
const send = (name, text) => hook(name, AGENTS[name].command(world.workspace, text));

/** Sends a PowerShell command, approves it, and gives what the agent would run in its place. */
async function approved(name, text) {
  const reply = send(name, text);
  expect(await world.answer('approve')).toMatchObject({ action: 'run', target: text });
  return (await reply).input.command;
}

test.each(Object.keys(AGENTS))("%s's PowerShell command meets a deny rule by its words", async (name) => {
  expect(await send(name, "$out = & 'GIT.exe' push")).toMatchObject({
    decision: 'deny',
    told: expect.stringContaining('rule r0'),
  });
});

test.each(['gemini', 'copilot', 'vscode', 'cursor'])(
  "%s's command asks, and runs by its wrapper",
  async (name) => {
    const wrapper = await approved(name, `Set-Content free-${name}.txt 'é'; "$(1 + 1) é"`);
    expect(await world.powerShell(wrapper)).toMatchObject({ status: 0, stdout: '2 é\r\n' });
    expect(world.read(`free-${name}.txt`)).toBe('é\r\n');
  },
);

test("a PowerShell command's writes are reviewed, and put back where they are denied", async () => {
  const text = "[IO.File]::WriteAllText('README.md', 'Changed'); 'new' > new.txt";
  const running = world.powerShell(await approved('claude-code', text));
  const { files } = await world.answer('deny');
  expect(files.map(({ path }) => path)).toEqual(['README.md', 'new.txt']);
  expect((await running).stderr).toContain('Airlock');
  expect([world.read('README.md'), world.exists('new.txt')]).toEqual(['Hello\n', false]);
});

test('the writes of a command that Codex runs itself are reviewed, and put back where they are denied', async () => {
  const message = AGENTS.codex.command(world.workspace, "'new' > by-codex.txt");
  const admitted = hook('codex', message);
  await world.answer('approve');
  expect((await admitted).input).toBeUndefined();
  await world.powerShell(message.tool_input.command);
  await hook('codex', { ...message, hook_event_name: 'PostToolUse' });
  expect((await world.answer('deny')).files.map(({ path }) => path)).toEqual(['by-codex.txt']);
  await hook('codex', { ...message, hook_event_name: 'Stop' });
  expect(world.exists('by-codex.txt')).toBe(false);
});

test("PowerShell gets a command's table and status, and follows it to its folder", async () => {
  const wrapper = await approved(
    'claude-code',
    "cd sub; [pscustomobject]@{ Column = 7 }; node -e 'process.exit(3)'",
  );
  const { stdout } = await world.powerShell(`${wrapper}; "$LASTEXITCODE in $(Split-Path -Leaf $PWD)"`);
  expect(stdout).toMatch(/Column\s+-+\s+7\s+3 in sub/);
});

// Under Wine, Bash cannot fork, so the text has only its builtins, and the test itself starts what the wrapper would.
test('a Bash command runs in Git Bash as it was written, and names its folder in a file', async () => {
  const words = `a\\\\b "c" %41 * ${'x'.repeat(9000)}`;
  const message = AGENTS['claude-code'].command(world.workspace, `printf %s '${words}'; cd sub; exit 3`);
  const { command } = (await hook('claude-code', { ...message, tool_name: 'Bash' })).input;
  const [start, rest] = command.split('; airlock_status=$?; ');
  const ran = await world.run(BASH, [], { input: `exec ${start}` });
  expect(ran).toMatchObject({ status: 3, stdout: words });
  const follow = `rm() { :; }; ${rest.replace('(exit $airlock_status)', 'pwd -W')}`;
  expect((await world.run(BASH, [], { input: follow })).stdout).toMatch(/\/work\/sub\n$/);
});

test('`airlock run` starts a batch file from PATH, and never one that lies in the current folder', async () => {
  // Wine's cmd cannot read npm's own batch file, so a shorter one starts npm.
  const npm = '@node "C:\\Program Files\\nodejs\\node_modules\\npm\\bin\\npm-cli.js" %*\r\n';
  world.write({ 'npm.cmd': '@echo planted\r\n', '~/tools/npm.cmd': npm });
  const env = { PATH: `.;${world.path('~/tools')};${world.variables.PATH}` };
  expect(await world.airlock(['run', '--', 'npm', '--version'], { env })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^\d+\.\d+/),
  });
  expect(await world.airlock(['run', '--', 'npm.cmd', 'publish'])).toMatchObject({ status: 77 });
});

test('a batch file gets its arguments whole, or not at all', async () => {
  const args = ['a b', 'c&d', 'e f\\', ''];
  const { stdout } = await world.airlock(['run', '--', '.\\show', ...args]);
  expect(JSON.parse(stdout).slice(1)).toEqual(args);
  expect(await world.airlock(['run', '--', '.\\show', 'a"&echo b'])).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('show.cmd is a batch file'),
  });
});

test('a wrapped MCP server starts by the command in its entry', async () => {
  const serve = `readline.createInterface(process.stdin).on('line', (line) =>
    console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result: { served: true } })))`;
  const entry = { command: 'node', args: ['server.cjs'] };
  world.write({
    'server.cjs': `const readline = require('readline'); ${serve}`,
    '~/.gemini/settings.json': JSON.stringify({ mcpServers: { demo: entry } }),
  });
  await world.airlock(['init', '--yes', '--wrap-mcp', '--agent', 'gemini']);
  const { command, args } = JSON.parse(world.read('~/.gemini/settings.json')).mcpServers.demo;
  expect(command).toBe(`${world.state}\\bin\\airlock.cmd`);
  const client = `const child = child_process.spawn('"' + process.argv[1] + '"', process.argv.slice(2), { shell: true });
    child.stderr.pipe(process.stderr);
    child.stdout.once('data', (data) => (console.log(String(data)), child.stdin.end()));
    child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\\n');`;
  const { stdout, stderr } = await world.run(NODE, ['-e', client, command, ...args]);
  expect(stdout, stderr).toContain('"served":true');
});

test('a file that another program holds open for a moment is replaced once it is free', async () => {
  const record = `${world.state}\\hooked-files.json`;
  const hold = `const file = fs.openSync(process.argv[1], 'r');
    const folder = path.dirname(process.argv[1]);
    fs.writeFileSync(folder + '/other', '');
    try { fs.renameSync(folder + '/other', process.argv[1]); } catch (error) { console.log(error.code); }
    const child = child_process.spawn(process.execPath, process.argv.slice(2), { stdio: ['ignore', 'ignore', 'inherit'] });
    const timer = setInterval(() => {
      if (!fs.readdirSync(folder).some((name) => name.startsWith('hooked-files.json.'))) return;
      clearInterval(timer);
      setTimeout(() => (fs.closeSync(file), console.log('freed')), 200);
    }, 10).unref();
    child.on('exit', (status) => (process.exitCode = status));`;
  const init = [AIRLOCK, 'init', '--yes', '--agent', 'gemini'];
  expect(await world.run(NODE, ['-e', hold, record, ...init])).toMatchObject({
    status: 0,
    stdout: 'EPERM\nfreed\n',
  });
});
