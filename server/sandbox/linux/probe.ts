import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import type { Enforcement, Problem } from '../../protocol/status';
import { unlessMissing } from '../../support/errors';
import { oneLine } from '../../support/text';
import { setupEnvironment } from '../programs';
import { commandArguments, JOIN_ARGUMENTS, OVERLAY_OPTIONS, SESSION_ARGUMENTS } from './namespaces';
import script from './probe.sh';

const OVERLAYFS_MAGIC = 0x794c7630;
const INSTALLERS: [RegExp, string][] = [
  [/fedora|rhel|centos/, 'sudo dnf install'],
  [/arch/, 'sudo pacman -S'],
  [/suse/, 'sudo zypper install'],
  [/alpine/, 'sudo apk add'],
];

const readSetting = (path: string): string => unlessMissing(() => readFileSync(path, 'utf8').trim()) ?? '';

function installCommand(name: string): string {
  const family = (readSetting('/etc/os-release').match(/^ID(_LIKE)?=.*/gm) ?? []).join(' ');
  const installer = INSTALLERS.find(([pattern]) => pattern.test(family))?.[1] ?? 'sudo apt-get install';
  return `Run \`${installer} ${name}\`.`;
}

function namespaceFix(bubblewrap: string): string {
  if (readSetting('/proc/sys/kernel/apparmor_restrict_unprivileged_userns') === '1') {
    const profile = `abi <abi/4.0>, profile airlock-bwrap ${bubblewrap} flags=(unconfined) { userns, }`;
    const file = '/etc/apparmor.d/airlock-bwrap';
    return `Give bubblewrap an AppArmor profile: \`echo '${profile}' | sudo tee ${file} && sudo apparmor_parser -r ${file}\`.`;
  }
  if (readSetting('/proc/sys/kernel/unprivileged_userns_clone') === '0')
    return 'Run `sudo sysctl -w kernel.unprivileged_userns_clone=1`.';
  if (readSetting('/proc/sys/user/max_user_namespaces') === '0')
    return 'Run `sudo sysctl -w user.max_user_namespaces=15000`.';
  return `Make \`${bubblewrap} --unshare-user --ro-bind / / true\` work. A container needs \`--security-opt seccomp=unconfined --security-opt apparmor=unconfined\`; WSL 1 needs \`wsl --set-version NAME 2\`.`;
}

function overlayFix(state: string): string {
  const move = 'set AIRLOCK_HOME to a folder on ext4, XFS or Btrfs (in a container, on a volume)';
  return statfsSync(state).type === OVERLAYFS_MAGIC
    ? `That folder is itself on overlayfs: ${move}.`
    : `Use Linux 5.11 or later, run \`sudo modprobe overlay\`, and ${move}.`;
}

function runProbe(bubblewrap: string, state: string): { status: number | null; stderr: string } {
  mkdirSync(state, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(state, 'probe-'));
  try {
    return spawnSync('/bin/sh', ['-c', script], {
      cwd: folder,
      env: {
        ...setupEnvironment(),
        BWRAP: bubblewrap,
        SESSION: SESSION_ARGUMENTS.join(' '),
        JOIN: JOIN_ARGUMENTS.join(' '),
        COMMAND: commandArguments().join(' '),
        OVERLAY: OVERLAY_OPTIONS,
      },
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      timeout: 15_000,
    });
  } finally {
    unlessMissing(() => chmodSync(join(folder, 'work', 'work'), 0o700));
    for (const name of ['incompat', 'incompat/volatile'])
      unlessMissing(() => chmodSync(join(folder, 'work', 'work', name), 0o700));
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The level that this machine reaches, found by making a sandbox. */
export function probeLinux(bubblewrap: string | undefined, state: string): Enforcement {
  const checked = (problem: Problem): Enforcement => ({ level: 'checked', problem });
  if (!bubblewrap)
    return checked({ message: 'bubblewrap is not installed.', fix: installCommand('bubblewrap') });

  const { status, stderr } = runProbe(bubblewrap, state);
  const firstLine = stderr.trim().split('\n')[0];
  const cause = firstLine ? ` (${oneLine(firstLine)})` : '';
  switch (status) {
    case 0:
      return { level: 'staged', problem: null };
    case 10:
      return checked({ message: 'nsenter, unshare or mount is missing.', fix: installCommand('util-linux') });
    case 13:
      return checked({
        message: `bubblewrap cannot mount /proc${cause}.`,
        fix: 'Start the container with `--security-opt systempaths=unconfined` (Podman: `--security-opt unmask=ALL`).',
      });
    case 14:
      return {
        level: 'confined',
        problem: { message: `An overlay cannot be mounted in ${state}${cause}.`, fix: overlayFix(state) },
      };
    default:
      return checked({
        message: `bubblewrap cannot make a user namespace${cause}.`,
        fix: namespaceFix(bubblewrap),
      });
  }
}
