import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agents } from '../../../server/agents';
import { editedBuild } from '../../support/broken-build';
import { callTool } from '../../support/hooks';
import { needs, projectRoot, requires } from '../../support/machine';
import { readProjectFile } from '../../support/manual';
import { useWorld } from '../../support/world';

const inProject = (program, ...args) => execFileSync(program, args, { cwd: projectRoot, encoding: 'utf8' });
const { version } = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8'));

/** The project's files as a clone has them, outside the checkout. */
function copySource(world) {
  const source = join(world.base, 'source');
  const files = inProject('git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter((name) => name && existsSync(join(projectRoot, name))))
    cpSync(join(projectRoot, file), join(source, file));
  return source;
}

async function succeed(world, program, args, options?) {
  const { status, stdout, stderr } = await world.start(program, args, options).done;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

const prefixOf = (world) => join(world.base, 'prefix');

/** There is no network, so npm has only what installing the project left in its cache. */
function npm(world, args, cwd = world.base) {
  const env = {
    npm_config_cache: inProject('npm', 'config', 'get', 'cache').trim(),
    npm_config_offline: 'true',
    npm_config_prefix: prefixOf(world),
  };
  return succeed(world, 'npm', args, { cwd, env });
}

/** Runs the commands in the row of the README's Install table that has these words. */
async function followReadme(world, words, source, cwd = source) {
  const row = readProjectFile('README.md').match(new RegExp(`^\\|.*${words}.*`, 'm'))![0];
  for (const [, command] of row.matchAll(/`npm ([^`]+)`/g))
    await npm(world, command.replace('/path/to/airlock', source).split(' '), cwd);
  return join(prefixOf(world), 'bin/airlock');
}

/** A package that has an address is found in the cache by its hash, with no question to a registry. */
function giveAddresses(world, source) {
  const path = join(source, 'package-lock.json');
  const lock = JSON.parse(world.read(path));
  for (const [name, entry] of Object.entries<{ resolved: string }>(lock.packages))
    if (name) entry.resolved = `https://packages.test/${name}.tgz`;
  world.write({ [path]: JSON.stringify(lock) });
}

function expectPackage(world) {
  const prefix = prefixOf(world);
  const installed = join(prefix, 'lib/node_modules/airlock');
  expect(lstatSync(installed).isDirectory()).toBe(true);
  expect(readdirSync(installed).sort()).toEqual([
    'CHANGELOG.md',
    'LICENSE',
    'README.md',
    'dist',
    'package.json',
    'policy-schema',
  ]);
  expect(readdirSync(join(installed, 'dist'))).toContain('notices.txt');
}

/** A `sed -i` waits as a diff, and lands once it is approved. */
async function expectMainJob(world, airlock) {
  world.write({ 'price.txt': 'price=1\n' });
  await succeed(world, airlock, ['init', '--yes', '--agent', 'claude-code']);
  const watcher = world.start(airlock, ['review', 'watch', '--json']);
  const command = world.start(airlock, ['run', '--', 'sed', '-i', 's/1/2/', 'price.txt']);
  await expect.poll(() => watcher.output.stdout).toContain('\n');
  const review = JSON.parse(watcher.output.stdout);
  expect([review.files, world.read('price.txt')]).toEqual([
    [{ path: 'price.txt', kind: 'modify', lines: { added: 1, removed: 1 } }],
    'price=1\n',
  ]);
  await succeed(world, airlock, ['review', 'approve', review.id]);
  expect([(await command.done).status, world.read('price.txt')]).toEqual([0, 'price=2\n']);
  watcher.child.kill();
}

describe("the README's ways to install", () => {
  requires(needs.bubblewrap());

  test('the packed tarball runs the main job, and its hooks outlast an upgrade to a copy elsewhere', async () => {
    const world = useWorld();
    const source = copySource(world);
    symlinkSync(join(projectRoot, 'node_modules'), join(source, 'node_modules'));
    const airlock = await followReadme(world, 'from a tarball', source);
    rmSync(source, { recursive: true });
    expectPackage(world);
    await expectMainJob(world, airlock);

    const settings = world.read('~/.claude/settings.json');
    const [old] = await world.airlockJson(['daemon', 'status']);
    const newer = editedBuild(world.path('~/newer'), ['cli.js', 'daemon.js'], `"${version}"`, '"99.0.0"');
    await npm(world, ['uninstall', '-g', 'airlock']);
    expect(existsSync(airlock)).toBe(false);
    const read = () => callTool(world, 'Read', { file_path: 'price.txt' });
    expect(await read()).toMatchObject({ decision: 'allow' });

    await succeed(world, process.execPath, [newer, 'doctor']);
    expect(await world.airlockJson(['daemon', 'status'])).toMatchObject([{ version: '99.0.0' }]);
    expect(old.version).toBe(version);
    await expect.poll(() => existsSync(`/proc/${old.pid}`)).toBe(false);
    await world.airlock(['daemon', 'stop']);
    rmSync(world.path('~/newer'), { recursive: true });
    expect(await read()).toMatchObject({ decision: 'allow' });
    expect(await world.airlockJson(['daemon', 'status'])).toMatchObject([{ version: '99.0.0' }]);
    expect(world.read('~/.claude/settings.json')).toBe(settings);
  });

  test('a git URL runs the main job', async () => {
    const world = useWorld();
    const source = copySource(world);
    giveAddresses(world, source);
    for (const args of [
      ['init', '-q'],
      ['add', '-A'],
      ['commit', '-qm', 'Airlock'],
    ])
      world.git('-C', source, ...args);
    const airlock = await followReadme(world, 'from a git URL', source, world.base);
    rmSync(source, { recursive: true });
    expectPackage(world);
    await expectMainJob(world, airlock);
  }, 600_000);

  test('a fresh clone builds the .vsix, and linked it runs the main job', async () => {
    const world = useWorld();
    const source = copySource(world);
    giveAddresses(world, source);
    await followReadme(world, 'The extension', source);
    const airlock = await followReadme(world, 'following the clone', source);
    expect(existsSync(join(source, 'dist/airlock.vsix'))).toBe(true);
    expect(realpathSync(airlock)).toBe(join(source, 'dist/airlock.js'));
    await expectMainJob(world, airlock);
  }, 600_000);
});

test('`npm ci` leaves the build to whatever called it', async () => {
  const world = useWorld();
  cpSync(join(projectRoot, 'scripts'), world.path('scripts'), { recursive: true });
  // There is nothing here to install or build, so either would fail.
  const prepare = (npm_command) =>
    world.start(process.execPath, ['scripts/prepare.mjs'], { env: { npm_command } }).done;
  expect([(await prepare('ci')).status, (await prepare('pack')).status]).toEqual([0, 1]);
});

describe('uninstalling leaves every agent as it was', () => {
  /** Every file and folder in the home folder, with each file's mode and bytes. */
  const homeOf = ({ home }) =>
    readdirSync(home, { recursive: true, encoding: 'utf8' })
      .sort()
      .map((name) => [name, join(home, name), lstatSync(join(home, name))] as const)
      .filter(([, , stats]) => !stats.isDirectory())
      .map(([name, path, { mode }]) => [name, mode, readFileSync(path, 'latin1')]);

  test.each([
    ['no settings', null],
    [
      'settings of their own',
      '{\n    "mine": {\n        "size": 1\n    },\n    "version": 1,\n    "list": [1, 2]\n}\n',
    ],
  ])('where they had %s', async (_, text) => {
    const world = useWorld();
    for (const agent of agents) {
      const path = agent.settingsPath(world.folders);
      mkdirSync(join(path, '..'), { recursive: true });
      // A plug-in is a file of Airlock's own, and holds no settings of the user's.
      if (text !== null && !agent.plugInTrial) world.write({ [path]: text });
    }
    const before = homeOf(world);
    const named = agents.flatMap(({ name }) => ['--agent', name]);
    expect(await world.airlock(['init', '--yes', ...named])).toMatchObject({ status: 0 });
    for (const agent of agents)
      expect(world.read(agent.settingsPath(world.folders))).toContain('airlock-hook');
    expect(await world.airlock(['uninstall'])).toMatchObject({ status: 0 });
    expect(homeOf(world)).toEqual(before);
  });
});
