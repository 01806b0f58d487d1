import type { WriteLog } from '../workspace/checkpoint/known-writes';
import type { ChangeSet } from '../workspace/files/change-set';
import type { Services } from './services';

/** The parts of the daemon that land a workspace's changes, and that know who else is writing there. */
export class WorkspaceFiles {
  constructor(
    private readonly services: Pick<Services, 'history' | 'sessions' | 'reviews' | 'filesChanged'>,
    private readonly root: string,
  ) {}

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
