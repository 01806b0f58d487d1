import { basename, relative } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import micromatch from 'micromatch';
import { readTextWithoutLinks } from '../../workspace/paths/read-without-links';

const MAX_LINE_LENGTH = 400;

export interface SearchJob {
  /** Without one, each file that fits the glob is one match. */
  pattern?: string;
  ignoreCase: boolean;
  glob?: string;
  root: string;
  /** Each file's path, and where its content is. */
  files: [path: string, stored: string][];
  /** Matches after which it stops. */
  most: number;
}

export interface FileMatches {
  file: string;
  /** Each is a line's number and text. */
  matches: string[];
}

function linesOf(file: string): string[] {
  try {
    return readTextWithoutLinks(file).split(/\r?\n/);
  } catch {
    // It is binary, too large, or no longer there.
    return [];
  }
}

const { pattern, ignoreCase, glob, root, files, most } = workerData as SearchJob;
const expression = new RegExp(pattern ?? '', ignoreCase ? 'i' : '');
const fits = glob ? micromatch.matcher(glob, { dot: true }) : () => true;
let room = most;
for (const [file, stored] of files) {
  if (room === 0) break;
  if (!fits(glob?.includes('/') ? relative(root, file) : basename(file))) continue;
  const matches = (pattern === undefined ? [''] : linesOf(stored))
    .flatMap((line, index) => (expression.test(line) ? `${index + 1}:${line.slice(0, MAX_LINE_LENGTH)}` : []))
    .slice(0, room);
  room -= matches.length;
  if (matches.length > 0) parentPort?.postMessage({ file, matches } satisfies FileMatches, []);
}
