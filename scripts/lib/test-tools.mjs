// Installs the real programs that the tests drive. A test whose program is still missing says so itself.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { downloadDesktop } from './desktop-editor.mjs';
import { codeServerFolder } from './editors.mjs';
import { attempt, installPackages, root, which } from './shell.mjs';

const debianPackages = {
  bubblewrap: '/usr/bin/bwrap',
  chromium: '/usr/bin/chromium',
  curl: '/usr/bin/curl',
  fish: '/usr/bin/fish',
  'fonts-dejavu-core': '/usr/share/fonts/truetype/dejavu',
  iproute2: '/sbin/ip',
  lsof: '/usr/bin/lsof',
  make: '/usr/bin/make',
  gcc: '/usr/bin/gcc',
  'openssh-client': '/usr/bin/ssh',
  'python3-fusepy': '/usr/lib/python3/dist-packages/fusepy.py',
  'python3-venv': '/usr/share/doc/python3-venv',
  ripgrep: '/usr/bin/rg',
  shellcheck: '/usr/bin/shellcheck',
  socat: '/usr/bin/socat',
  strace: '/usr/bin/strace',
  tmux: '/usr/bin/tmux',
  zsh: '/usr/bin/zsh',
};

/** `packages` gives, for each name, a file that shows that the package is installed. */
export function installDebianPackages(packages) {
  const missing = Object.keys(packages).filter((name) => !existsSync(packages[name]));
  if (missing.length === 0 || !which('apt-get')) return;
  const install = ['install', '-y', '-qq', '--no-install-recommends', ...missing];
  if (process.getuid() !== 0) {
    console.log(`Some tests will be skipped. To run them: sudo apt-get ${install.join(' ')}`);
    return;
  }
  const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
  attempt('apt-get', ['update', '-qq'], options);
  attempt('apt-get', install, options);
}

/**
 * Makes `folder` an environment with these packages, each given as NAME=VERSION, unless it holds them all.
 * `options` are further arguments for micromamba.
 */
export function installCondaPackages(folder, packages, options = []) {
  const records = join(folder, 'conda-meta');
  const installed = existsSync(records) ? readdirSync(records) : [];
  const isInstalled = (wanted) => installed.some((name) => name.startsWith(`${wanted.replace('=', '-')}-`));
  if (packages.every(isInstalled) || !which('micromamba')) return;
  attempt('micromamba', ['create', '-qy', '-p', folder, '-c', 'conda-forge', ...options, ...packages]);
}

export function installCodeServer() {
  installCondaPackages(codeServerFolder, ['code-server=4.114.0']);
}

/** Debian's package would start a service for the whole machine. */
export function installSshServer() {
  installCondaPackages(join(root, '.cache', 'openssh'), ['openssh=10.5p1']);
}

/** Debian's package would change git's settings for the whole machine. */
function installGitLfs() {
  installCondaPackages(join(root, '.cache', 'git-lfs'), ['git-lfs=3.7.1']);
}

export function installTestTools() {
  installPackages(join(root, 'test', 'support', 'tools'));
  installDebianPackages(debianPackages);
  installCodeServer();
  installSshServer();
  installGitLfs();
  downloadDesktop();
}
