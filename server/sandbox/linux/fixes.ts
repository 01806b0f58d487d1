// What a person does about each step that a sandbox cannot take. It differs between distributions.
import { existsSync, readFileSync, statfsSync } from 'node:fs';
import type { Problem } from '../../protocol/status';
import { unlessMissing } from '../../support/errors';

const OVERLAYFS_MAGIC = 0x794c7630;
const INSTALLERS: [RegExp, string][] = [
  [/fedora|rhel|centos/, 'sudo dnf install'],
  [/arch/, 'sudo pacman -S'],
  [/suse/, 'sudo zypper install'],
  [/alpine/, 'sudo apk add'],
];

/** The programs that set a sandbox up, each with its package. */
export const SETUP_PROGRAMS: Record<string, string> = {
  nsenter: 'util-linux',
  unshare: 'util-linux',
  mount: 'util-linux',
  bash: 'bash',
  cat: 'coreutils',
  mknod: 'coreutils',
  sleep: 'coreutils',
};

export const CONTAINER_FIX =
  'Start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined` (Podman: `--security-opt unmask=ALL`). A dev container takes these under `runArgs` in devcontainer.json.';

const readSetting = (path: string): string => unlessMissing(() => readFileSync(path, 'utf8').trim()) ?? '';

const distribution = (): string => (readSetting('/etc/os-release').match(/^ID(_LIKE)?=.*/gm) ?? []).join(' ');

export function installCommand(name: string): string {
  const family = distribution();
  if (/nixos/.test(family))
    return `Add \`pkgs.${name}\` to \`environment.systemPackages\`, and run \`sudo nixos-rebuild switch\`.`;
  const installer = INSTALLERS.find(([pattern]) => pattern.test(family))?.[1] ?? 'sudo apt-get install';
  return `Run \`${installer} ${name}\`.`;
}

/** What to say where `script`, which makes a command's terminal, is not installed. */
export function missingTerminal(): Problem {
  const family = distribution();
  // Fedora has it in a package of its own, which `dnf` finds by the file's path in every release.
  const name = /fedora/.test(family) ? '/usr/bin/script' : /debian/.test(family) ? 'bsdutils' : 'util-linux';
  return {
    message: 'Commands get no terminal, because `script` is not installed.',
    fix: installCommand(name),
  };
}

export function namespaceFix(bubblewrap: string): string {
  // A container sees its host's settings below, and can change none of them.
  if (['/.dockerenv', '/run/.containerenv'].some(existsSync)) return CONTAINER_FIX;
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

export function overlayFix(state: string): string {
  const move = 'set AIRLOCK_HOME to a folder on ext4, XFS or Btrfs (in a container, on a volume)';
  return statfsSync(state).type === OVERLAYFS_MAGIC
    ? `That folder is itself on overlayfs: ${move}.`
    : `Use Linux 5.11 or later, run \`sudo modprobe overlay\`, and ${move}.`;
}
