// Installs the real tools that the twin suite's workflows use. Each of conda-forge's goes in a folder of its own
// under .cache, which the suite mounts where a user would have it.
import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { installPackages, root } from './shell.mjs';
import { installCondaPackages, installDebianPackages, installSshServer } from './test-tools.mjs';

/** Each package, with a file that shows that it is installed. */
const debianPackages = {
  bubblewrap: '/usr/bin/bwrap',
  'ca-certificates': '/etc/ssl/certs/ca-certificates.crt',
  ccache: '/usr/bin/ccache',
  chromium: '/usr/bin/chromium',
  cmake: '/usr/bin/cmake',
  curl: '/usr/bin/curl',
  'default-jdk-headless': '/usr/share/doc/default-jdk-headless',
  direnv: '/usr/bin/direnv',
  'fonts-dejavu-core': '/usr/share/fonts/truetype/dejavu',
  'g++': '/usr/bin/g++',
  git: '/usr/bin/git',
  gnupg: '/usr/bin/gpg',
  iproute2: '/sbin/ip',
  jq: '/usr/bin/jq',
  // Maven's compiler plug-in refers to its list of versions.
  junit5: '/usr/share/maven-repo/org/junit/junit-bom',
  'libmaven-compiler-plugin-java': '/usr/share/doc/libmaven-compiler-plugin-java',
  'libmaven-resources-plugin-java': '/usr/share/doc/libmaven-resources-plugin-java',
  lsof: '/usr/bin/lsof',
  make: '/usr/bin/make',
  maven: '/usr/bin/mvn',
  'openssh-client': '/usr/bin/ssh',
  openssl: '/usr/bin/openssl',
  'pre-commit': '/usr/bin/pre-commit',
  procps: '/usr/bin/ps',
  'python3-pytest': '/usr/lib/python3/dist-packages/pytest',
  'python3-venv': '/usr/share/doc/python3-venv',
  ripgrep: '/usr/bin/rg',
  socat: '/usr/bin/socat',
};

/** Debian's git-lfs would change git's settings for the whole machine, and its PostgreSQL would start a service. */
const condaFolders = {
  'twin-programs': ['docker-cli=29.5.2', 'fnm=1.38.1', 'gh=2.102.0', 'git-lfs=3.7.1', 'uv=0.12.21'],
  'twin-node': ['nodejs=22.22.3'],
  'twin-python': ['python=3.12.15'],
  'twin-go': ['go-nocgo=1.26.3'],
  'twin-rust': ['rust=1.95.0'],
  'twin-gradle': ['gradle=9.3.1'],
  'twin-postgresql': ['postgresql=18.6'],
};

function installNpmPackages() {
  const folder = join(root, '.cache', 'twin-packages');
  if (!existsSync(folder)) mkdirSync(folder, { recursive: true });
  for (const name of ['package.json', 'package-lock.json'])
    copyFileSync(join(root, 'test', 'twin', 'packages', name), join(folder, name));
  installPackages(folder);
}

export function installTwinTools() {
  installPackages(join(root, 'test', 'support', 'tools'));
  installDebianPackages(debianPackages);
  installSshServer();
  for (const [name, packages] of Object.entries(condaFolders))
    installCondaPackages(join(root, '.cache', name), packages);
  installNpmPackages();
}
