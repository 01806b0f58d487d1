// A twin machine's disk is a folder that holds its /home, /srv, /tmp and a few files of /etc.
import { execFile } from 'node:child_process';
import { appendFileSync, chmodSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { promisify } from 'node:util';
import { projectRoot } from '../../../support/machine';
import { testIdentity } from '../../../support/servers';
import { HOME, type Part, PROJECT } from '../workflow';

const execute = promisify(execFile);

export const isRoot = process.getuid!() === 0;
/** Root runs the workflows as a user who exists only on the twin machine. Anyone else is that user. */
export const USER = isRoot ? { uid: 1500, gid: 1500 } : { uid: process.getuid!(), gid: process.getgid!() };

/** A folder that scripts/lib/twin-tools.mjs has installed. */
export const installed = (...names: string[]): string => join(projectRoot, '.cache', ...names);

const nodeFolder = dirname(dirname(realpathSync(process.execPath)));
/** The machine's own Node is the one that runs the tests, which may lie in a folder that the machine covers. */
export const NODE_FOLDER = nodeFolder === '/usr' ? '/usr' : '/opt/node';

export function mountsOf(parts: Part[]): Record<string, string> {
  const always = {
    '/usr/local': installed('twin-programs'),
    '/opt/twin': join(import.meta.dirname, '..', 'programs'),
    '/opt/airlock': join(projectRoot, 'dist'),
    ...(NODE_FOLDER !== '/usr' && { [NODE_FOLDER]: nodeFolder }),
  };
  return Object.assign(always, ...parts.map(({ mounts }) => mounts));
}

export const placeOf = (path: string): string =>
  path.startsWith('~/') ? posix.join(HOME, path.slice(2)) : posix.resolve(PROJECT, path);

function systemFiles(): Record<string, string> {
  return {
    '/etc/passwd': `root:x:0:0::/root:/bin/sh\ndev:x:${USER.uid}:${USER.gid}:Dev:${HOME}:/bin/bash\n`,
    '/etc/group': `root:x:0:\ndev:x:${USER.gid}:\n`,
    '/etc/hosts': '127.0.0.1 localhost\n127.0.0.2 git.example.test\n127.0.0.3 mirror.example.test\n',
    '/etc/authorities': testIdentity().cert,
    // The real machine's settings, which may name its registries, stay out.
    '/etc/gitconfig': '',
    '/etc/npmrc': '',
    '/etc/pip.conf': '',
  };
}

/** Writes the files of all the parts. Where several name one file, as with ~/.gitconfig, it gets all their texts. */
export async function createDisk(disk: string, parts: Part[]): Promise<void> {
  for (const place of [PROJECT, '/etc', '/srv', '/tmp', ...Object.keys(mountsOf(parts))])
    mkdirSync(disk + placeOf(place), { recursive: true });
  for (const [place, text] of Object.entries(systemFiles())) writeFileSync(disk + place, text);
  for (const [name, text] of parts.flatMap(({ files = {} }) => Object.entries(files))) {
    const path = disk + placeOf(name);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  chmodSync(join(disk, 'tmp'), 0o1777);
  const owned = [HOME, '/srv'].map((place) => disk + place);
  await execute('chown', ['-R', `${USER.uid}:${USER.gid}`, ...owned]);
}

export async function copyDisk(from: string, to: string): Promise<void> {
  await execute('cp', ['-a', from, to]);
}

export async function removeDisks(folder: string): Promise<void> {
  // Go's module cache and an overlay's work folder are not writable, even for their owner.
  if (!isRoot) await execute('chmod', ['-R', 'u+rwx', folder]);
  await execute('rm', ['-rf', folder]);
}
