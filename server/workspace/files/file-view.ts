import { readdirSync } from 'node:fs';
import { errorCode } from '../../support/errors';

/**
 * The workspace as one session sees it. For most sessions that is the disk itself, and for one in a draft it is the
 * draft's files over the disk's. Code that looks at a file on an agent's behalf asks here where that file is.
 */
export interface FileView {
  /** Where the entry at this canonical path is stored. If the view has no such entry, nothing is there either. */
  locate(path: string): string;
  /** The names in the folder at this canonical path. There are none where it is no folder, or is closed to the user. */
  list(folder: string): string[];
}

export const REAL_FILES: FileView = {
  locate: (path) => path,
  list(folder) {
    try {
      return readdirSync(folder);
    } catch (error) {
      if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'].includes(errorCode(error) ?? '')) return [];
      throw error;
    }
  },
};
