// The mounts that tools need beyond the roots: the user's caches, a place to write where a variable sends a tool
// outside the private home folder, and Java's settings.

import { closeSync, constants, mkdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { SandboxPlan } from '../../../protocol/sandbox-plan';
import { fileNameFor } from '../../../support/ids';
import { isWithin } from '../../../support/paths';
import { canonicalOrSame } from '../../../workspace/paths/canonical';
import type { Command, SandboxOptions } from '../../sandbox';
import { toolFolders } from '../../user-setup/caches';
import { generalFolderTest } from '../../user-setup/general-folders';
import type { JavaSettings } from '../../user-setup/java-settings';
import type { Openings } from '../../user-setup/openings';
import { openUntrusted } from '../overlay/open-folders';
import type { LentCache } from './lent-caches';
import type { Mount } from './mount-list';
import type { Roots } from './roots';

/** Leaves out the caches that a rule guards or that overlap a writable root, which are like any other folder. */
export function cachesToMount(caches: LentCache[], plan: SandboxPlan, writable: string[]): LentCache[] {
  const overlaps = (path: string): boolean =>
    [...writable, ...plan.forbidden].some((root) => isWithin(root, path) || isWithin(path, root));
  return caches.filter(({ path, real }) => ![path, real].some((one) => overlaps(one) || plan.guards(one)));
}

/** Private folders for those of the user's tool folders, such as `CARGO_HOME`, that lie where a command could not write. */
export function privateToolFolders(
  options: SandboxOptions,
  command: Command,
  { roots, links }: Roots,
  caches: LentCache[],
): Mount[] {
  const isGeneral = generalFolderTest(options);
  const taken = [
    options.home,
    '/tmp',
    '/proc',
    '/dev',
    ...roots.map(({ path }) => path),
    ...links.keys(),
    ...caches.map(({ path }) => path),
  ];
  return [...new Set(toolFolders(command.env))]
    .filter((path) => !isGeneral(path) && !taken.some((outer) => isWithin(outer, path)))
    .map((path) => {
      const source = join(options.folder, 'caches', `${fileNameFor(path)}.private`);
      mkdirSync(source, { recursive: true });
      return ['--bind', source, path];
    });
}

/** Commands can write to the folder that holds the file, so it may have become a link or a FIFO. */
function readFromTemporaryFolder(path: string): string {
  const descriptor = openUntrusted(path, constants.O_RDONLY);
  if (descriptor === undefined) return '';
  try {
    return readFileSync(descriptor, 'latin1');
  } finally {
    closeSync(descriptor);
  }
}

/** Gives every JDK the proxy and the certificates that Airlock's variables give to other tools. */
export function javaMounts(
  java: JavaSettings,
  command: Command,
  openings: Openings,
  temporary: string,
): Mount[] {
  const { https_proxy: proxy, SSL_CERT_FILE: bundle } = command.setEnv;
  if (!proxy) return [];
  const { JAVA_HOME } = command.env;
  const programs = [
    ...openings.locate('java'),
    ...(JAVA_HOME ? [canonicalOrSame(join(JAVA_HOME, 'bin/java'))] : []),
  ];
  const certificates = bundle
    ? { name: bundle, read: () => readFromTemporaryFolder(join(temporary, basename(bundle))) }
    : undefined;
  const covers = java.covers(programs, { proxyPort: new URL(proxy).port, certificates });
  return [...covers].map(([real, copy]) => ['--ro-bind', copy, real]);
}
