import { existsSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import type { McpOpening, WrappedServer } from '../../protocol/mcp';
import { unlessMissing } from '../../support/errors';
import { isWithin } from '../../support/paths';

const PACKAGE_MARKS = ['package.json', 'pyproject.toml', 'pyvenv.cfg'];
const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|jar|dll)$/;
/** How far above a program its package may start, as in `dist/bin/server.js`. */
const MAX_CLIMB = 3;

/** Gives the package that a program belongs to, with its dependencies, or the file alone where there is none. */
function packageOf(file: string, home: string): string {
  const at = file.indexOf(`${sep}node_modules${sep}`);
  if (at >= 0) return join(file.slice(0, at), 'node_modules');
  let folder = dirname(file);
  for (let climbed = 0; climbed < MAX_CLIMB && !isWithin(folder, home); climbed++) {
    if (PACKAGE_MARKS.some((name) => existsSync(join(folder, name)))) return folder;
    folder = dirname(folder);
  }
  return file;
}

/** What a server may read so that it can start: the packages of its program and its script, and what was named. */
export function programFiles(
  { argv, read }: WrappedServer,
  { cwd, env }: McpOpening,
  home: string,
  root: string,
): string[] {
  const isFile = (path: string): boolean => unlessMissing(() => statSync(path).isFile()) === true;
  const [program = '', ...args] = argv;
  const folders = program.includes('/') ? [cwd] : (env.PATH ?? '').split(delimiter);
  const found = [
    folders.map((folder) => resolve(cwd, folder, program)).find(isFile),
    args
      .filter((word) => SCRIPT.test(word))
      .map((word) => resolve(cwd, word))
      .find(isFile),
  ].filter((path) => path !== undefined);
  const packages = found.flatMap((path) => [path, realpathSync(path)]).map((path) => packageOf(path, home));
  // In the workspace, the policy alone says what it reads.
  const isOutsideWorkspace = (path: string): boolean => !isWithin(root, path) && !isWithin(path, root);
  const own = [...found, ...found.map((path) => realpathSync(path)), ...packages].filter(isOutsideWorkspace);
  return [...new Set([...own, ...read])];
}
