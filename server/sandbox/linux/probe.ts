import { spawnSync, type SpawnSyncReturns } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import type { Enforcement, Problem } from '../../protocol/status';
import { describeError, errorCode, unlessMissing } from '../../support/errors';
import { oneLine } from '../../support/text';
import { ifReachable } from '../files';
import { setupEnvironment } from '../programs';
import { commandArguments, JOIN_ARGUMENTS, OVERLAY_OPTIONS, SESSION_ARGUMENTS } from './namespace-arguments';
import overlayScript from './probe-overlay.sh';
import script from './probe.sh';

/** The daemon waits for a probe, so this is well under the time after which a hook takes it to hang. */
export const PROBE_TIMEOUT_MS = 8000;

/** What a probe found. The level is null where the probe did not run to its end. */
export type Probed = Enforcement | { level: null; problem: Problem };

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

function runProbe(bubblewrap: string, state: string): SpawnSyncReturns<string> {
  mkdirSync(state, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(state, 'probe-'));
  try {
    // The probe gets a process group of its own, so that a step that hangs can be ended with it.
    const ownGroup = { detached: true };
    const result = spawnSync('/bin/sh', ['-c', script], {
      ...ownGroup,
      cwd: folder,
      env: {
        ...setupEnvironment(),
        BWRAP: bubblewrap,
        SESSION: SESSION_ARGUMENTS.join(' '),
        JOIN: JOIN_ARGUMENTS.join(' '),
        COMMAND: commandArguments().join(' '),
        OVERLAY: OVERLAY_OPTIONS,
        OVERLAY_SCRIPT: overlayScript,
      },
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      timeout: PROBE_TIMEOUT_MS,
    });
    if (result.status === null && result.pid > 0) ifReachable(() => process.kill(-result.pid, 'SIGKILL'));
    return result;
  } finally {
    unlessMissing(() => chmodSync(join(folder, 'work', 'work'), 0o700));
    for (const name of ['incompat', 'incompat/volatile'])
      unlessMissing(() => chmodSync(join(folder, 'work', 'work', name), 0o700));
    rmSync(folder, { recursive: true, force: true });
  }
}

export function noVerdict(error: Error | undefined): Probed {
  const cause =
    errorCode(error) === 'ETIMEDOUT' ? 'timed out' : error ? `failed: ${describeError(error)}` : 'was killed';
  const fix =
    'Try again in a moment. To do without a sandbox, set AIRLOCK_LEVEL=checked and run `airlock daemon stop`.';
  return { level: null, problem: { message: `The trial of a sandbox ${cause}.`, fix } };
}

/** The level that this machine reaches, found by making a sandbox. */
export function probeLinux(bubblewrap: string | undefined, state: string): Probed {
  const checked = (problem: Problem): Enforcement => ({ level: 'checked', problem });
  if (!bubblewrap)
    return checked({ message: 'bubblewrap is not installed.', fix: installCommand('bubblewrap') });

  const { status, stderr, error } = runProbe(bubblewrap, state);
  // A shell reports a step that was killed with a status above 128.
  if (status === null || status > 128) return noVerdict(error);
  const firstLine = stderr.trim().split('\n')[0];
  const cause = firstLine ? ` (${oneLine(firstLine)})` : '';
  switch (status) {
    case 0:
      return { level: 'staged', problem: null };
    case 10:
      return checked({ message: 'nsenter, unshare or mount is missing.', fix: installCommand('util-linux') });
    case 13:
      return checked({
        message: `A sandbox cannot mount /proc${cause}.`,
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
