// Many programs on macOS ignore TMPDIR, and ask the system for the user's own temporary and cache folders. Those hold
// other programs' files and sockets, so they stay closed, and each kind of program is led to a folder of the session's.
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { runProgram } from '../files';
import mktempScript from './mktemp.sh';

const USER_FOLDERS = ['DARWIN_USER_TEMP_DIR', 'DARWIN_USER_CACHE_DIR'];

/** Makes the folders that the system names to a program whose DIRHELPER_USER_DIR_SUFFIX is `suffix`. */
export function makeUserFolders(suffix: string): Promise<string[]> {
  return Promise.all(
    USER_FOLDERS.map(async (name) => {
      const { stdout } = await runProgram('/usr/bin/getconf', [name], { env: {} });
      const folder = join(realpathSync.native(stdout.trim()), suffix);
      mkdirSync(folder, { mode: 0o700 });
      return folder;
    }),
  );
}

const programsIn = (home: string): string => join(home, '.airlock-bin');

/** Puts a `mktemp` that follows TMPDIR in the private home folder, before any command can reach that. */
export function installMktemp(home: string): void {
  mkdirSync(programsIn(home));
  writeFileSync(join(programsIn(home), 'mktemp'), mktempScript, { mode: 0o700 });
}

/** The same PATH, with that `mktemp` just before Apple's. */
export function pathWithMktemp(path: string, home: string): string {
  return path
    .split(delimiter)
    .flatMap((entry) => (entry === '/usr/bin' ? [programsIn(home), entry] : entry))
    .join(delimiter);
}

export function temporaryVariables(temporary: string, suffix: string): Record<string, string> {
  return {
    // Foundation, Java and clang's modules.
    DIRHELPER_USER_DIR_SUFFIX: suffix,
    // Apple's git, make, clang and python3 start through `xcrun`, which keeps a cache.
    xcrun_db: join(temporary, 'xcrun_db'),
    // zsh's here-documents.
    TMPPREFIX: join(temporary, 'zsh'),
  };
}
