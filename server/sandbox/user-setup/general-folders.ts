import { join } from 'node:path';
import { isWithin } from '../../support/paths';
import { canonicalOrSame } from '../../workspace/paths/canonical';
import type { SandboxOptions } from '../sandbox';

const IN_HOME = '.cache .config .local/share .local/state Desktop Documents Downloads Library/Caches'.split(
  ' ',
);
const ON_MACHINE = '/etc /home /media /mnt /opt /run /srv /tmp /usr/local /var/lib /var/tmp /Users'.split(
  ' ',
);

/**
 * Gives a test of whether a folder holds much besides any one tool: the home folder, `~/.config`, `/opt`, and all
 * that lie above those or the workspace. Such a folder is never shown whole, whatever a variable says.
 */
export function generalFolderTest({
  home,
  workspace,
}: Pick<SandboxOptions, 'home' | 'workspace'>): (folder: string) => boolean {
  const realHome = canonicalOrSame(home);
  const general = [
    workspace,
    ...IN_HOME.flatMap((name) => [join(home, name), join(realHome, name)]),
    ...ON_MACHINE,
  ];
  return (folder) => general.some((path) => isWithin(folder, path));
}
