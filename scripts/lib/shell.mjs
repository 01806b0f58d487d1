import { execFile, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export function which(program) {
  const suffixes = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  return (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => suffixes.map((suffix) => join(folder, program + suffix)))
    .find((path) => existsSync(path));
}

// On Windows, npm and the tools that it installs are batch files.
const needsShell = (program) => process.platform === 'win32' && !program.endsWith('.exe');

/** Runs a program in the project's root, on this terminal, and says whether it succeeded. */
export function attempt(program, args, options = {}) {
  const shell = needsShell(program);
  return spawnSync(program, args, { cwd: root, stdio: 'inherit', shell, ...options }).status === 0;
}

/** As `attempt`, but holds the output back, so that several programs can run at once. */
export function capture(program, args) {
  const options = { cwd: root, shell: needsShell(program), maxBuffer: Infinity };
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ passed: !error, output: stdout + stderr || (error ? `${error.message}\n` : '') }),
    );
  });
}

export function run(program, args, options) {
  if (attempt(program, args, options)) return;
  console.error(`Failed: ${[program, ...args].join(' ')}`);
  process.exit(1);
}

export const tool = (name) => join(root, 'node_modules', '.bin', name);

/** Installs a folder's locked packages, unless they are there already. */
export function installPackages(folder = root) {
  const lock = readFileSync(join(folder, 'package-lock.json'), 'utf8');
  const installed = join(folder, 'node_modules', '.installed-lock');
  if (existsSync(installed) && readFileSync(installed, 'utf8') === lock) return;
  // These hold even as part of `npm install -g`, or where NODE_ENV is `production`.
  const here = ['--global=false', '--include=dev'];
  run('npm', ['ci', ...here, '--no-audit', '--no-fund', '--loglevel=error'], { cwd: folder });
  writeFileSync(installed, lock);
}
