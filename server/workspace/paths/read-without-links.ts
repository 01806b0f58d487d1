import { closeSync, constants, type Dirent, fstatSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../support/errors';
import { throughOpenFolder } from './open-folder';

const MAX_READ_BYTES = 16 * 1024 * 1024;

/** Reads the text of the file at a canonical path, without following a link that has since appeared in that path. */
export function readTextWithoutLinks(path: string): string {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const file = throughOpenFolder(path, (safePath) => openSync(safePath, flags));
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) throw new Refusal(`${path} is not a file`);
    if (stats.size > MAX_READ_BYTES)
      throw new Refusal(`${path} is larger than ${MAX_READ_BYTES / 2 ** 20} MiB. Use a command.`);
    const bytes = readFileSync(file);
    if (bytes.includes(0)) throw new Refusal(`${path} is not UTF-8 text. Use a command.`);
    return new TextDecoder().decode(bytes);
  } finally {
    closeSync(file);
  }
}

/** Lists the folder at a canonical path, sorted by name, without following a link that has since appeared in it. */
export function listWithoutLinks(folder: string): Dirent[] {
  return throughOpenFolder(join(folder, 'entry'), (safePath) =>
    readdirSync(join(safePath, '..'), { withFileTypes: true }),
  ).sort((a, b) => (a.name < b.name ? -1 : 1));
}
