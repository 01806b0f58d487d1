// What programs need beside themselves in order to run. These are names of parts, not places: where a toolchain is
// comes from the user's PATH alone. Only the named parts of an installation are shown, because its folder may also
// hold logins, as ~/.cargo does, or be somebody's project.

import { basename, dirname, join } from 'node:path';
import { tryLstat } from '../files';

const words = (text: string): string[] => text.split(' ');

/** A folder of one of these names holds the programs of an installation, which is its parent. */
export const PROGRAM_FOLDER_NAME = /^(s?bin|condabin|shims|libexec)$/;

/** Where applications are unpacked whole, each with its program at its top. */
const APPLICATION_PLACE = /^\/(opt|snap|Applications)\/|\/\.local\/(share|opt)\/|\/node_modules(\/|$)/;

export function holdsOnlySoftware(folder: string): boolean {
  return PROGRAM_FOLDER_NAME.test(basename(folder)) || APPLICATION_PLACE.test(folder);
}

const USUAL_PARTS = words('bin sbin condabin lib lib32 lib64 libexec include share pyvenv.cfg');

/** Further parts, for an installation that has the file or folder `marker`. */
const LAYOUTS: { marker: string; parts: string[] }[] = [
  // Version managers: pyenv, rbenv, asdf, mise and their like.
  { marker: 'shims', parts: words('shims versions version installs plugins pyenv.d rbenv.d completions') },
  { marker: 'tools/inventory', parts: words('tools/image tools/user tools/shared layout.v3 layout.v4') },
  {
    marker: 'conda-meta',
    parts: words('ssl etc/profile.d etc/fonts compiler_compat conda-meta/history opt go'),
  },
  { marker: 'conda-meta', parts: words('x86_64-conda-linux-gnu aarch64-conda-linux-gnu') },
  // A JDK, Maven, Gradle, Go, Homebrew, Bun's global packages and Flutter.
  { marker: 'bin/java', parts: words('conf jre jmods release') },
  { marker: 'bin/m2.conf', parts: words('boot conf') },
  { marker: 'pkg/tool', parts: words('api go.env misc pkg src VERSION') },
  { marker: 'Cellar', parts: words('Cellar opt') },
  { marker: 'install/global', parts: words('install/global/node_modules') },
  { marker: 'packages/flutter', parts: words('packages version') },
];

/** The parts that the installation at `prefix` may have. They need not exist. */
export function partsOfInstallation(prefix: string): string[] {
  const further = LAYOUTS.filter(({ marker }) => tryLstat(join(prefix, marker))).flatMap(
    ({ parts }) => parts,
  );
  return [...USUAL_PARTS, ...further].map((part) => join(prefix, part));
}

/** Variables that name an installation whose programs are run without being on PATH. */
export const INSTALLATION_VARIABLES = words(
  'JAVA_HOME GOROOT MAVEN_HOME M2_HOME GRADLE_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT RBENV_ROOT ASDF_DIR ASDF_DATA_DIR VOLTA_HOME',
);

/** The places that a program reads to choose and run a version, and that are not beside it. */
export function placesUsedBy(program: string, env: Record<string, string>, home: string): string[] {
  switch (program) {
    case 'rustup':
      return ['toolchains', 'settings.toml'].map((name) =>
        join(env.RUSTUP_HOME || join(home, '.rustup'), name),
      );
    case 'cargo':
      return [join(env.CARGO_HOME || join(home, '.cargo'), 'config.toml')];
    case 'mise':
      return [
        join(home, '.config/mise/config.toml'),
        join(env.MISE_DATA_DIR || join(env.XDG_DATA_HOME || join(home, '.local/share'), 'mise'), 'installs'),
      ];
    case 'ccache':
      return [join(home, '.config/ccache/ccache.conf')];
    case 'conda':
      return [join(home, '.condarc')];
    default:
      return [];
  }
}

const VERSION_FILES = words(
  '.tool-versions .nvmrc .node-version .python-version .ruby-version .java-version .go-version .sdkmanrc rust-toolchain rust-toolchain.toml mise.toml .mise.toml',
);

/** Version managers look for their files in every folder above a project. Without those, they would pick another version. */
export function versionFilesAbove(workspace: string, home: string): string[] {
  const folders = new Set([home]);
  for (let folder = dirname(workspace); folder !== dirname(folder); folder = dirname(folder))
    folders.add(folder);
  return [...folders]
    .flatMap((folder) => VERSION_FILES.map((name) => join(folder, name)))
    .filter((path) => tryLstat(path));
}
