// Linux as people have it. Each system is made from this one, with mounts or stand-ins.
import { chmodSync, existsSync, mkdirSync, realpathSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findProgram, needs, requires } from '../../support/machine';
import { policyText, useTrusted } from '../../support/verify';
import { airlockBin } from '../../support/world';

const useProject = (files?) => useTrusted({ defaults: { write: 'allow' } }, files);

/** Runs a script, in which `airlock` is the command, among mounts that bubblewrap makes from `words`. */
function within(world, words, script, env = {}) {
  const start = `airlock() { "$NODE" ${airlockBin} "$@"; }; trap 'airlock daemon stop >/dev/null 2>&1' EXIT`;
  const args = ['--unshare-user', '--cap-add', 'ALL', '--dev-bind', '/', '/', ...words.flat()];
  return world.start(findProgram('bwrap'), [...args, '/bin/sh', '-c', `${start}\n${script}`], {
    env: { NODE: process.execPath, ...env },
  }).done;
}

/** Mounts for a system that has every program of this one's in `folder`, and only `kept` in /usr/bin. */
const withProgramsIn = (folder, kept) => [
  ['--ro-bind', '/usr/bin', folder],
  ['--tmpfs', '/usr/bin', '--tmpfs', '/usr/sbin'],
  ...kept.map((name) => ['--ro-bind', realpathSync(findProgram(name)), `/usr/bin/${name}`]),
];

/** Runs a script on this system without some of its programs. */
function without(world, names, script, words = []) {
  const all = join(world.base, 'all');
  const remove = `/usr/bin/ln -s ${all}/* /usr/bin/ 2>/dev/null; cd /usr/bin && rm ${names.join(' ')} && cd "$OLDPWD"`;
  world.write({
    '../state/policy.yaml': policyText({ rules: [{ name: 'programs', effect: 'allow', read: all }] }),
  });
  return within(world, [...withProgramsIn(all, ['sh', 'ln']), ...words], `${remove}\n${script}`);
}

function withStandIn(world, name, script) {
  world.write({ [`~/stand-ins/${name}`]: `#!/bin/bash\n${script}\nexec ${findProgram(name)} "$@"\n` });
  chmodSync(world.path(`~/stand-ins/${name}`), 0o755);
  world.env.PATH = `${world.path('~/stand-ins')}:${world.env.PATH}`;
}

describe('on Linux', () => {
  requires(needs.bubblewrap(), needs.offline());

  test('without `script`, as on Fedora, a command on a terminal still runs, and the package is named', async () => {
    const world = await useProject({ '../os-release': 'ID=fedora\n' });
    const release = ['--ro-bind', world.path('../os-release'), realpathSync('/etc/os-release')];
    const onTerminal = `${world.base}/all/script -qec '"$NODE" ${airlockBin} run -- echo it ran' /dev/null`;
    const { stdout } = await without(world, ['script'], `${onTerminal}; echo "status $?"; airlock doctor`, [
      release,
    ]);
    expect(stdout).toMatch(/no terminal.*dnf install \/usr\/bin\/script[^]*it ran\s+status 0/);
    expect(stdout).toMatch(/Level +staged\n +Commands get no terminal/);
  });

  test('`verify` names a missing tool, and the level a missing Bash', async () => {
    const { stdout } = await without(
      await useProject(),
      ['tar', 'awk'],
      'airlock verify --only archive,interpreter; rm /usr/bin/bash; airlock doctor',
    );
    expect(stdout).toMatch(
      /\(archive\): It needs tar, which is not installed.\n.*\(interpreter\): It needs awk/,
    );
    expect(stdout).toMatch(/Level +checked\n +bash is not installed/);
  });

  test('with NixOS’s paths, commands run in the sandbox and outside it', async () => {
    const world = await useTrusted({
      defaults: { write: 'allow' },
      rules: [{ name: 'touching', effect: 'allow', run: 'touch' }],
    });
    const store = '/nix/store/system/bin';
    const ownRoot = ['--tmpfs', '/', '--dev-bind', '/dev', '/dev', '--bind', '/proc', '/proc'];
    const shown = ['/usr', '/etc', '/tmp', world.base, join(airlockBin, '..')].map((path) => [
      '--bind',
      path,
      path,
    ]);
    const links = ['bin', 'lib', 'lib64'].map((name) => ['--symlink', `usr/${name}`, `/${name}`]);
    const { stdout, stderr } = await within(
      world,
      [
        ownRoot,
        ...shown,
        ...links,
        ...withProgramsIn(store, ['sh', 'env']),
        [
          '--symlink',
          '/nix/store/system',
          '/run/current-system/sw',
          '--ro-bind',
          process.execPath,
          '/nix/store/node',
        ],
      ],
      `airlock doctor; airlock run -- touch staged; airlock daemon stop; AIRLOCK_LEVEL=checked airlock run -- touch checked`,
      { PATH: '/run/current-system/sw/bin', NODE: '/nix/store/node' },
    );
    expect(stdout, stderr).toMatch(/^Level +staged$/m);
    expect(['staged', 'checked'].map(world.exists), stderr).toEqual([true, true]);
  });

  test('where bubblewrap’s children have no capabilities, as on Ubuntu 25.04, commands are staged and caches lent', async () => {
    const world = await useProject({
      '~/.npm/_cacache/index': 'cached\n',
      'task.sh': 'cat ~/.npm/_cacache/index >copy',
    });
    withStandIn(world, 'bwrap', 'set -- "${@/#--cap-add/--cap-drop}"');
    expect((await world.airlock(['doctor'])).stdout).toMatch(/^Level +staged$/m);
    expect(await world.airlock(['run', '--', 'sh', 'task.sh'])).toMatchObject({ status: 0 });
    expect(world.read('copy')).toBe('cached\n');
  });

  test('`doctor` does not say `staged` where the probe passes and commands fail', async () => {
    const world = await useProject();
    withStandIn(world, 'bwrap', '[ "$1" = --args ] && echo "no seccomp here" >&2 && exit 1');
    const { status, stdout } = await world.airlock(['doctor']);
    expect(stdout).toMatch(/Level +none: .*\n +A trial command failed here.*no seccomp here/);
    expect(status).toBe(1);
  });

  test('a dev container’s volume inside the workspace is named, and the fix works', async () => {
    const world = await useProject();
    mkdirSync(world.path('node_modules'));
    const { stdout, stderr } = await within(
      world,
      ['--tmpfs', world.path('node_modules')],
      'airlock doctor; export AIRLOCK_LEVEL=confined; airlock doctor; airlock run -- touch made',
    );
    expect(stdout).toMatch(
      /Level +none.*\n.*mounted at \S+node_modules.\n.*AIRLOCK_LEVEL=confined[^]*Level +confined\n/,
    );
    expect(world.exists('made'), stderr).toBe(true);
  });

  test('a second machine with the same home leaves the first one’s sandboxes alone, until that has gone', async () => {
    const world = await useProject({
      '../state/run/machine': 'desk-2',
      '../state/sandboxes/theirs/tmp/a': '',
    });
    const [claim, theirs] = ['run/machine', 'sandboxes/theirs'].map((name) => join(world.airlockHome, name));
    const refused = await world.airlock(['run', '--', 'true']);
    expect(refused.stderr).toMatch(/Airlock on desk-2 is using .* set AIRLOCK_HOME/);
    expect([refused.status, existsSync(theirs)]).toEqual([125, true]);

    utimesSync(claim, 0, 0);
    expect(await world.airlock(['run', '--', 'true'])).toMatchObject({ status: 0 });
    expect([world.read(claim), existsSync(theirs)]).toEqual([hostname(), false]);
    await world.stopDaemon();
    await expect.poll(() => existsSync(claim)).toBe(false);
  });
});
