// A small machine under qemu: Debian's stock kernel, an ext4 disk with this machine's programs, and no network device.
import { execFile, execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { kernelFolder } from '../../../scripts/lib/debian-kernel.mjs';
import { findProgram, projectRoot } from '../../support/machine';

const PROGRAMS = [
  'sh bash env cat cp mv rm ln ls mkdir mknod mkfifo chmod chown sleep id uname tr base64 readlink stty touch head true',
  'mount nsenter unshare setpriv script bwrap git tar awk sed grep find curl',
].flatMap((line) => line.split(' '));
const MODULES = /\/(virtio\w*|ext4|jbd2|mbcache|crc16|crc32c_generic|overlay)\.ko(\.xz)?$/;

/** Some releases have /lib and /bin in /usr, and some beside it. */
const inPackages = (path) => [join(kernelFolder, path), join(kernelFolder, 'usr', path)].find(existsSync);

function put(folder, path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text, { mode: 0o755 });
}

const copy = (from, to) => cpSync(from, to, { recursive: true, dereference: true });

/** The first file system, which only loads the modules and mounts the disk. */
function makeStarter(folder, version) {
  const [files, busybox] = [join(folder, 'starter'), inPackages('bin/busybox')];
  const modules = inPackages(`lib/modules/${version}`);
  copy(busybox, join(files, 'busybox'));
  for (const name of readdirSync(modules, { recursive: true }).filter((path) => MODULES.test(path)))
    copy(join(modules, name), join(files, 'lib/modules', version, name));
  put(files, 'init', readFileSync(join(import.meta.dirname, 'init.sh')));
  execFileSync('sh', ['-c', `find . | ${busybox} cpio -o -H newc >../starter.cpio`], {
    cwd: files,
    stdio: 'pipe',
  });
  return join(folder, 'starter.cpio');
}

function makeDisk(folder, script) {
  const files = join(folder, 'disk');
  for (const name of ['usr/bin', 'usr/lib', 'usr/lib64', 'proc', 'sys', 'dev', 'tmp', 'home/dev'])
    mkdirSync(join(files, name), { recursive: true });
  for (const name of ['bin', 'lib', 'lib64']) symlinkSync(`usr/${name}`, join(files, name));
  const programs = [...PROGRAMS.map((name) => [name, findProgram(name)]), ['node', process.execPath]];
  for (const [name, path] of programs) copy(path, join(files, 'usr/bin', name));
  const linked = execFileSync(
    'ldd',
    programs.map(([, path]) => path),
    { encoding: 'utf8' },
  );
  for (const path of new Set(linked.match(/\/\S+(?= \(0x)/g))) copy(path, join(files, path));
  copy(join(projectRoot, 'dist'), join(files, 'usr/lib/airlock'));
  put(files, 'usr/bin/airlock', '#!/bin/sh\nexec node /usr/lib/airlock/airlock.js "$@"\n');
  put(files, 'etc/passwd', 'root:x:0:0::/:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/bash\n');
  put(files, 'etc/group', 'root:x:0:\ndev:x:1000:\n');
  put(files, 'etc/hosts', '127.0.0.1 localhost\n');
  put(files, 'work.sh', script);
  execFileSync('/sbin/mke2fs', ['-q', '-t', 'ext4', '-d', files, join(folder, 'disk.img'), '1G'], {
    stdio: 'pipe',
  });
  return join(folder, 'disk.img');
}

/** Boots, runs a Bash script as an ordinary user, and gives its output and the kernel's. `folder` is for the images. */
export async function runOnStockKernel(folder, script) {
  const [version] = readdirSync(inPackages('lib/modules'));
  const [log, output] = [join(folder, 'console'), join(folder, 'output')];
  const words = [
    ['-nodefaults', '-display', 'none', '-nic', 'none', '-no-reboot', '-m', '1536'],
    // The machine's clock counts instructions, so that no timeout fires merely because emulation is slow.
    ['-accel', 'tcg', '-icount', 'shift=0', '-rtc', 'clock=vm'],
    ['-kernel', join(kernelFolder, `boot/vmlinuz-${version}`), '-initrd', makeStarter(folder, version)],
    ['-append', 'console=ttyS0 quiet panic=-1 mitigations=off'],
    ['-drive', `file=${makeDisk(folder, script)},format=raw,if=virtio,cache=unsafe`],
    ['-serial', `file:${log}`, '-serial', `file:${output}`],
  ];
  await promisify(execFile)('qemu-system-x86_64', words.flat(), { timeout: 3_500_000 });
  const read = (path) => readFileSync(path, 'utf8').replaceAll('\r', '');
  return { version, output: read(output), log: read(log) };
}
