import { tryLstat } from '../sandbox/files';
import { unlessMissing } from '../support/errors';
import type { WriteLog } from '../workspace/checkpoint/known-writes';
import type { ChangeSet, Entry } from '../workspace/files/change-set';
import { readEntry } from '../workspace/files/entries';
import { type FileView, REAL_FILES } from '../workspace/files/file-view';
import { canonicalOrSame } from '../workspace/paths/canonical';
import { throughOpenFolder } from '../workspace/paths/open-folder';
import type { Services } from './services';

/** The parts of the daemon that land a workspace's changes, and that know who else is writing there. */
export class WorkspaceFiles {
  constructor(
    private readonly services: Pick<Services, 'history' | 'sessions' | 'reviews' | 'filesChanged'>,
    private readonly root: string,
    /** The workspace as the session sees it. */
    readonly view: FileView = REAL_FILES,
  ) {}

  /** Reads what the session has at a canonical path, without following a link that has since appeared in that path. */
  read(path: string): Entry | null {
    return unlessMissing(() => throughOpenFolder(this.view.locate(path), readEntry)) ?? null;
  }

  /** What the session has at an absolute path, after all links. */
  typeOf(path: string): 'file' | 'folder' | undefined {
    const stats = tryLstat(this.view.locate(canonicalOrSame(path, { files: this.view })));
    return stats && (stats.isDirectory() ? 'folder' : 'file');
  }

  get history(): Services['history'] {
    return this.services.history;
  }

  get knownWrites(): Services['sessions']['knownWrites'] {
    return this.services.sessions.knownWrites;
  }

  /** Starts to note what editors and other calls write, so that it is not taken for a command's work. */
  openWriteLog(): WriteLog {
    return this.knownWrites.open();
  }

  /** Whether an editor has unsaved text for this file. */
  isUnsaved(path: string): boolean {
    return this.services.reviews.reviewers.isUnsaved(path);
  }

  /** Tells clients, and the waiting reviews of the same files, that these changes are on disk. */
  announceChange(changes: ChangeSet): void {
    this.services.reviews.filesChanged(new Set(changes.map(({ path }) => path)));
    this.services.filesChanged(this.root);
  }
}
