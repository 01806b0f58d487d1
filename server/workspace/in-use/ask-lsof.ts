import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { UsingProgram } from './using-program';

/** With more paths than this, listing every open file is quicker, and the paths might not fit on a command line. */
const NAMED_PATHS = 200;
/** The program is never looked for on the PATH, where an agent may have put one. */
const PLACES = ['/usr/sbin/lsof', '/usr/bin/lsof'];

/** Finds the programs where there is no `/proc`, as on macOS. */
export async function programsByLsof(paths: string[]): Promise<UsingProgram[]> {
  const lsof = PLACES.find((path) => existsSync(path));
  if (!lsof) return [];
  const args = ['-nPw', '-F', 'pcfaln0', ...(paths.length <= NAMED_PATHS ? ['--', ...paths] : [])];
  const options = { env: { LC_ALL: 'en_US.UTF-8' }, maxBuffer: 256 * 1024 * 1024, timeout: 10_000 };
  // lsof exits with 1 whenever one of the files is not open, so only its output counts.
  const output = await new Promise<string>((resolve) =>
    execFile(lsof, args, options, (_error, stdout) => resolve(stdout)),
  );

  const wanted = new Set(paths);
  const using: UsingProgram[] = [];
  let owner = { pid: 0, program: '' };
  // Each line is a process or one of its files, in fields that each begin with a letter.
  for (const line of output.split('\n')) {
    const { p, c, a, l, n } = Object.fromEntries(
      line.split('\0').map((field) => [field.slice(0, 1), field.slice(1).trim()]),
    );
    if (p) owner = { pid: Number(p), program: c ?? '' };
    else if (n && wanted.has(n) && (a === 'w' || a === 'u' || l)) using.push({ path: n, ...owner });
  }
  return using;
}
