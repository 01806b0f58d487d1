import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { canonicalOrSame } from '../workspace/paths/canonical';

/** Reports changes to a few files, which may not exist yet, nor their folders. */
export class FileWatcher {
  private watcher: FSWatcher | undefined;
  private watched = '';
  private closing: Promise<unknown> = Promise.resolve();

  constructor(private readonly onChange: () => void) {}

  /** Replaces the files. Call it again after each change, since their folders may have come or gone. */
  follow(paths: string[]): void {
    const files = [...new Set(paths.flatMap((path) => [path, canonicalOrSame(path)]))];
    const folders = [...new Set(files.map((file) => nearestFolder(dirname(file))))];
    const watched = JSON.stringify([files, folders]);
    if (watched === this.watched) return;
    this.watched = watched;
    void this.close();

    const wanted = new Set<string>();
    for (const file of files) for (let path = file; !wanted.has(path); path = dirname(path)) wanted.add(path);
    this.watcher = watch(folders, { depth: 0, ignoreInitial: true, ignored: (path) => !wanted.has(path) })
      .on('all', this.onChange)
      // A change between the last reading and the start of the watch gave no event.
      .on('ready', this.onChange)
      // Every access checks the files itself, so a failed watch only delays the news.
      .on('error', () => {});
  }

  async close(): Promise<void> {
    this.closing = Promise.all([this.closing, this.watcher?.close()]);
    this.watcher = undefined;
    await this.closing;
  }
}

function nearestFolder(path: string): string {
  return existsSync(path) || path === dirname(path) ? path : nearestFolder(dirname(path));
}
