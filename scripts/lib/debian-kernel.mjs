// Fetches Debian's stock kernel, and unpacks it without installing it. qemu boots it in test/platforms.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, root, which } from './shell.mjs';
import { installDebianPackages } from './test-tools.mjs';

/** Holds the kernel's package and a BusyBox that needs no library, as they would lie on a disk. */
export const kernelFolder = join(root, '.cache', 'debian-kernel');

export function installDebianKernel() {
  installDebianPackages({ 'qemu-system-x86': '/usr/bin/qemu-system-x86_64', e2fsprogs: '/sbin/mke2fs' });
  if (existsSync(kernelFolder) || !which('apt-get') || process.arch !== 'x64') return;
  const downloads = `${kernelFolder}.partial`;
  rmSync(downloads, { recursive: true, force: true });
  mkdirSync(downloads, { recursive: true });
  if (process.getuid() === 0) attempt('apt-get', ['update', '-qq']);
  const described = execFileSync('apt-cache', ['depends', 'linux-image-amd64'], { encoding: 'utf8' });
  const [, kernel] = /Depends: (linux-image-\S+)/.exec(described) ?? [];
  if (!kernel || !attempt('apt-get', ['download', '-qq', kernel, 'busybox-static'], { cwd: downloads }))
    return;
  const unpack = (file) => attempt('dpkg-deb', ['--extract', file, 'files'], { cwd: downloads });
  if (readdirSync(downloads).every(unpack)) renameSync(join(downloads, 'files'), kernelFolder);
  rmSync(downloads, { recursive: true });
}
