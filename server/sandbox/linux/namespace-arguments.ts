/**
 * bubblewrap's arguments for a session's namespaces: the host's files, a network with only loopback,
 * and the right to mount. Only Airlock's own set-up runs here.
 */
export const SESSION_ARGUMENTS =
  '--unshare-user --uid 0 --gid 0 --cap-add ALL --unshare-net --die-with-parent --dev-bind / /'.split(' ');

/** nsenter's arguments for joining a session. */
export const JOIN_ARGUMENTS = ['--user', '--net', '--mount', '--preserve-credentials'];

/**
 * The options of every writable overlay. Without `volatile`, each unmount waits until the host's whole file
 * system is flushed.
 */
export const OVERLAY_OPTIONS = 'userxattr,volatile';

/** bubblewrap's arguments for one command, inside its session and its owner's process namespace. */
export function commandArguments(): string[] {
  return [
    `--unshare-user --uid ${process.getuid?.()} --gid ${process.getgid?.()}`,
    '--unshare-ipc --unshare-uts --unshare-cgroup-try',
    '--cap-drop ALL --new-session --die-with-parent',
  ].flatMap((line) => line.split(' '));
}

/**
 * bubblewrap's arguments for showing the /proc that is mounted at `source`. Where the user is root, the kernel's
 * settings there could be written even without capabilities, so they are made read-only.
 */
export function procArguments(source: string): string[] {
  const settings = ['sys', 'sysrq-trigger', 'irq', 'bus'];
  return [
    '--bind',
    source,
    '/proc',
    ...settings.flatMap((name) => ['--ro-bind-try', `${source}/${name}`, `/proc/${name}`]),
  ];
}
