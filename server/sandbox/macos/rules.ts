import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../../support/paths';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import { tryLstat } from '../files';
import type { Command, SandboxOptions } from '../sandbox';
import { type ScanCache, scanRoot } from '../scan';
import type { Openings } from '../user-setup/openings';

/** Canonical paths, each with all beneath it. Where a read is both allowed and denied, the deeper path wins. */
export interface SeatbeltRules {
  denyRead: string[];
  allowRead: string[];
  allowWrite: string[];
  denyWrite: string[];
  sockets: string[];
  /** The session's own, which are open whatever lies around them. */
  privateFolders: string[];
  terminal: boolean;
  /** With these, a command may listen, and reach every other local port. Without them it reaches only the proxy. */
  closedPorts?: number[] | null;
}

/** The folders that programs need in order to start. */
const SYSTEM = [
  '/usr /bin /sbin /lib /lib32 /lib64 /etc /dev /proc /sys /nix /opt/homebrew',
  '/System /Library /Applications /private/etc /private/var/db /private/var/select',
].flatMap((line) => line.split(' '));
/**
 * Closed to every command: the system's keychains, and the temporary folder that all users of sandbox-runtime
 * share. The user's keychains are closed too, since the library leaves the service that unlocks them open.
 */
const CLOSED = ['/Library/Keychains', '/tmp/claude'];

/**
 * Turns a command's plan into lists of paths. `privateFolders` are the session's own, which lie inside
 * Airlock's forbidden folders.
 */
export async function rulesFor(
  options: SandboxOptions,
  command: Command,
  privateFolders: string[],
  openings: Openings,
  scans: ScanCache,
): Promise<SeatbeltRules> {
  const { plan } = command;
  const canonical = (paths: string[]): string[] => [...new Set(paths.map((path) => canonicalOrSame(path)))];
  const forbidden = canonical([...plan.forbidden, options.folder]);
  const open = (paths: string[]): string[] =>
    canonical(paths).filter(
      (path) =>
        !forbidden.some((folder) => isWithin(folder, path)) &&
        !plan.hides(path, tryLstat(path)?.isDirectory() ?? true),
    );
  const writable = [
    ...canonical(options.gitFolder ? [options.workspace, options.gitFolder] : [options.workspace]),
    ...open(plan.writable),
  ];

  const readableRoots: string[] = [];
  const hidden: string[] = [];
  const locked: string[] = [];
  for (const path of new Set([...writable, ...open(plan.readable), ...openings.paths])) {
    if (SYSTEM.some((folder) => isWithin(folder, path)) && !writable.includes(path)) continue;
    const writes = writable.includes(path);
    const scan = await scanRoot(
      { path, access: writes ? 'write' : 'read' },
      openings.filterFor(path),
      writes,
      scans,
    );
    readableRoots.push(path);
    hidden.push(...scan.hidden);
    locked.push(...scan.locked);
  }

  const tops = readdirSync('/', { withFileTypes: true })
    .filter((entry) => !entry.isSymbolicLink())
    .map(({ name }) => `/${name}`);
  const elsewhere = canonical([...tops, options.home]).filter(
    (path) => !SYSTEM.includes(path) && !readableRoots.some((root) => isWithin(root, path)),
  );
  const closed = canonical([...CLOSED, join(options.home, 'Library/Keychains')]);
  const isClosedAlready = (path: string): boolean =>
    elsewhere.some((folder) => isWithin(folder, path)) && !readableRoots.some((root) => isWithin(root, path));
  const guarded = [...forbidden.filter((path) => !isClosedAlready(path)), ...hidden];
  return {
    denyRead: [...elsewhere, ...closed.filter((path) => tryLstat(path)), ...guarded],
    allowRead: [
      ...SYSTEM.filter((path) => elsewhere.some((top) => isWithin(top, path)) && tryLstat(path)),
      ...readableRoots,
      ...privateFolders,
    ],
    allowWrite: [...writable, ...privateFolders],
    denyWrite: [
      ...closed,
      ...guarded.filter((path) => writable.some((root) => isWithin(root, path))),
      ...locked,
    ],
    sockets: [...plan.sockets, ...privateFolders],
    privateFolders,
    terminal: command.terminal !== null,
  };
}

/** What a command has at a canonical path. */
export function sightUnder(
  { allowRead, denyRead }: SeatbeltRules,
  path: string,
): 'shown' | 'hidden' | 'outside' {
  const depthIn = (folders: string[]): number =>
    folders.reduce(
      (deepest, folder) => (isWithin(folder, path) ? Math.max(deepest, folder.length) : deepest),
      0,
    );
  const [allowed, denied] = [depthIn(allowRead), depthIn(denyRead)];
  if (denied === 0 || allowed > denied) return 'shown';
  return allowed > 0 ? 'hidden' : 'outside';
}
