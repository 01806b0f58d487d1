import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agents } from '../../../server/agents';
import { readSettings } from '../../../server/setup/agents';
import {
  commandLauncher,
  damagedLaunchers,
  installLaunchers,
} from '../../../server/setup/launchers/launchers';
import { callTool, hookLine, useGovernedWorld } from '../../support/hooks';
import { runInThisProcess } from '../../support/in-process';
import { setUp } from '../../support/set-up';
import { airlockBin, useWorld } from '../../support/world';

runInThisProcess({ daemon: false });

const SETTINGS = '~/.claude/settings.json';
const ALL_AGENTS = agents.flatMap(({ name }) => ['--agent', name]);
const DAMAGES = {
  empty: (path) => writeFileSync(path, ''),
  'cut short': (path) => writeFileSync(path, readFileSync(path).subarray(0, statSync(path).size / 2)),
  'zero-filled': (path) => writeFileSync(path, Buffer.alloc(statSync(path).size)),
  missing: (path) => rmSync(path),
};

const own = (world, name) => join(world.airlockHome, name);
const readSecret = (world) => callTool(world, 'Read', { file_path: world.path('.env') });
const statusOf = (world, shell, line) =>
  spawnSync(shell, ['-c', line], { env: world.env, input: '{}' }).status;
const asLastRelease = (text) =>
  text.replaceAll(/ --confirm; \[ \$\? = 99 \]| If no cause is given, run: airlock doctor/g, '');
const stateOf = (report, agent) => report.agents.find(({ name }) => name === agent);

describe('a damaged launcher', () => {
  test("is a denial on every agent's guarding lines, in either shell", () => {
    const world = useWorld();
    setUp(
      world,
      agents.map(({ name }) => name),
    );
    const lines = agents.flatMap((agent) =>
      agent
        .installedLines(readSettings(agent, world.folders).settings)
        .filter(({ canBlock: guards }) => guards),
    );
    expect(lines.length).toBeGreaterThan(agents.length);
    for (const damage of [...Object.values(DAMAGES), (path) => chmodSync(path, 0o600)]) {
      installLaunchers(world.folders, dirname(airlockBin));
      damage(own(world, 'bin/airlock-hook'));
      for (const { line } of lines)
        for (const shell of ['/bin/sh', 'bash']) expect(statusOf(world, shell, line), line).toBe(2);
    }
  });

  test('is a denial wherever it is cut, and past its first line even on a line of the last release', async () => {
    const world = await useGovernedWorld();
    const path = own(world, 'bin/airlock-hook');
    const whole = readFileSync(path);
    const line = hookLine(world);
    const lineEnds = [...whole.keys()].filter((at) => whole[at] === 10).slice(0, -1);
    for (const length of [...Array(14).keys(), ...lineEnds, ...lineEnds.map((at) => at + 1)]) {
      writeFileSync(path, whole.subarray(0, length));
      for (const one of length > 10 ? [line, asLastRelease(line)] : [line])
        expect(statusOf(world, '/bin/sh', one), `${length} bytes`).toBe(2);
    }
  });

  test.each(['bin/airlock', 'program/airlock.js', 'program/hook.js', 'program/package.json'])(
    'is a denial where it is %s and no daemon runs, on a line of the last release too',
    async (name) => {
      const world = await useGovernedWorld({ '.env': 'decoy' });
      world.write({ [SETTINGS]: asLastRelease(world.read(SETTINGS)) });
      for (const damage of Object.values(DAMAGES)) {
        installLaunchers(world.folders, dirname(airlockBin));
        damage(own(world, name));
        expect(await readSecret(world)).toMatchObject({ decision: 'deny' });
      }
    },
  );

  test('is mended by the hook where it is the daemon, and by that daemon as it starts and runs', async () => {
    const world = await useGovernedWorld({ '.env': 'decoy' });
    for (const name of ['program/daemon.js', 'program/run.js']) DAMAGES.empty(own(world, name));
    expect((await readSecret(world)).told).toContain('env-files');
    expect(damagedLaunchers(world.folders)).toEqual([]);

    for (const damage of Object.values(DAMAGES)) {
      for (const name of ['bin/airlock-hook', 'bin/airlock', 'program/hook.js']) damage(own(world, name));
      await expect.poll(() => damagedLaunchers(world.folders)).toEqual([]);
    }
    rmSync(own(world, 'bin'), { recursive: true });
    await expect.poll(() => damagedLaunchers(world.folders)).toEqual([]);
    expect((await readSecret(world)).told).toContain('env-files');
  });

  test("is never handed to an agent as a command's wrapper", () => {
    const world = useWorld();
    cpSync(dirname(airlockBin), world.path('~/installed'), { recursive: true });
    installLaunchers(world.folders, world.path('~/installed'));
    for (const name of ['bin/airlock', 'program/airlock.js', 'program/run.js']) {
      DAMAGES.empty(own(world, name));
      const { status, stderr } = spawnSync(commandLauncher(world.folders), ['run'], { env: world.env });
      expect([status, String(stderr)]).toEqual([2, expect.stringContaining('name a command')]);
    }
    rmSync(world.path('~/installed'), { recursive: true });
    DAMAGES.empty(own(world, 'program/run.js'));
    // With its origin gone, it is mended from the copy that is running.
    expect(spawnSync(commandLauncher(world.folders), ['run'], { env: world.env }).status).toBe(2);
    rmSync(own(world, 'program/run.js'));
    mkdirSync(own(world, 'program/run.js'));
    expect(() => commandLauncher(world.folders)).toThrow(/run\.js/);
  });

  test('fails a wrapper that was handed out before, and `airlock hook` itself', () => {
    const world = useWorld();
    for (const [name, word, status] of [
      ['airlock.js', 'run', 125],
      ['run.js', 'run', 125],
      ['hook.js', 'hook', 2],
    ]) {
      for (const damage of name === 'airlock.js' ? [DAMAGES.empty] : Object.values(DAMAGES)) {
        installLaunchers(world.folders, dirname(airlockBin));
        damage(own(world, `program/${name}`));
        expect(spawnSync(own(world, 'bin/airlock'), [word, 'true'], { env: world.env }).status, name).toBe(
          status,
        );
      }
    }
  });

  test("whose Node has gone takes another, but never a project's", async () => {
    const world = await useGovernedWorld({
      'node_modules/.bin/node': '#!/bin/sh\nexit 0\n',
      '~/bin/keep': '',
    });
    chmodSync(world.path('node_modules/.bin/node'), 0o755);
    const launcher = own(world, 'bin/airlock');
    writeFileSync(launcher, world.read(launcher).replace(/^runtime=.*/m, 'runtime=/gone/node'));
    const env = { PATH: `${world.path('node_modules/.bin')}:${world.path('~/bin')}` };
    const version = () => world.start(launcher, ['--version'], { env }).done;
    expect(await version()).toMatchObject({ status: 125, stderr: expect.stringContaining('airlock doctor') });
    symlinkSync(process.execPath, world.path('~/bin/node'));
    expect((await version()).stdout).toMatch(/^\d+\.\d+/);
  });
});

describe('"set up" means tested:', () => {
  test("init tries every agent's lines, and leaves no session, sighting or daemon", async () => {
    const world = useWorld();
    const [report] = await world.airlockJson(['init', '--yes', ...ALL_AGENTS]);
    expect(report.agents.map(({ state }) => state)).toEqual(agents.map(() => 'set up'));
    expect(await world.airlockJson(['daemon', 'status'])).toMatchObject([{ running: false }]);
    expect(readdirSync(world.airlockHome).filter((name) => /traces|agents|conv|sess/.test(name))).toEqual([]);
    expect(world.git('status', '--short', '-uall')).toBe('?? .airlock/policy.yaml\n');
  });

  test("init fails where the agent's shell spoils the denial", async () => {
    const world = useWorld({ '~/greeting.sh': 'echo Good morning' });
    const { status, stdout } = await world.airlock(
      ['init', '--yes', '--agent', 'gemini', '--agent', 'claude-code'],
      {
        env: { BASH_ENV: world.path('~/greeting.sh') },
      },
    );
    expect(status).toBe(1);
    expect(stdout).toMatch(/Gemini CLI +not set up\n.*lets a decoy through.*Good morning/);
    expect(stdout).toMatch(/Claude Code +set up/);
  });

  test('doctor mends what is damaged, and fails a line that denies nothing or everything', async () => {
    const world = await useGovernedWorld();
    for (const name of ['bin/airlock-hook', 'program/hook.js']) DAMAGES.empty(own(world, name));
    expect(await world.airlock(['doctor'])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/Claude Code +set up/),
      stderr: expect.stringContaining('hook.js'),
    });
    const [{ pid }] = await world.airlockJson(['daemon', 'start']);
    const settings = world.read(SETTINGS);
    for (const [text, cause] of [
      [settings.replace('--confirm;', '--confirm >/dev/null;'), 'lets a decoy through'],
      [settings.replaceAll('/bin/airlock-hook', '/gone/airlock-hook'), 'fails'],
    ]) {
      world.write({ [SETTINGS]: text });
      const { status, stdout } = await world.airlock(['doctor', '--json']);
      const { state, problems } = stateOf(JSON.parse(stdout), 'claude-code');
      expect([status, state, problems[0].message]).toEqual([1, 'not set up', expect.stringContaining(cause)]);
    }
    expect(await world.airlockJson(['daemon', 'status'])).toMatchObject([{ pid }]);
  });

  test("lines of the last release pass, and init upgrades all but Codex's, which it trusts by their text", async () => {
    const world = useWorld();
    setUp(world, ['claude-code', 'codex']);
    const files = [SETTINGS, '~/.codex/hooks.json'];
    const [claude, codex] = files.map(world.read);
    for (const file of files) world.write({ [file]: asLastRelease(world.read(file)) });
    const [report] = await world.airlockJson(['doctor']);
    expect(stateOf(report, 'claude-code')).toMatchObject({ state: 'set up', problems: [] });
    expect(JSON.stringify(report.problems)).toContain('of an earlier form');
    await world.airlock(['init', '--yes', '--agent', 'claude-code', '--agent', 'codex']);
    expect(files.map(world.read)).toEqual([claude, asLastRelease(codex)]);
  });
});
