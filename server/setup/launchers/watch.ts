import { existsSync, type FSWatcher, watch } from 'node:fs';
import { basename, dirname } from 'node:path';
import { pidPath } from '../../protocol/transport/endpoint';
import type { Folders } from '../../support/folders';
import { logError } from '../../support/log';
import { hookLauncher, mendLaunchers } from './launchers';
import { programFolder } from './program-copy';

/** The repair waits this long, so that whoever is writing there can finish first. */
const REPAIR_DELAY_MS = 250;

/** Mends the launchers soon after anything changes them, until the function that it returns is called. */
export function keepLaunchersWhole(folders: Folders): () => void {
  const watched = [dirname(hookLauncher(folders)), programFolder(folders)];
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;

  function stop(): void {
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  }

  function changed(): void {
    clearTimeout(timer);
    timer = setTimeout(mend, REPAIR_DELAY_MS).unref();
  }

  function watchFolder(folder: string, matters: (name: string | null) => boolean): FSWatcher[] {
    try {
      return [
        watch(folder, { persistent: false }, (_, name) => matters(name) && changed()).on('error', changed),
      ];
    } catch {
      // The folder is not there yet, or the system has no watches left. Hook lines deny by themselves meanwhile.
      return [];
    }
  }

  function restart(): void {
    stop();
    watchers = [
      ...watchFolder(folders.state, (name) => watched.some((folder) => basename(folder) === name)),
      ...watched.flatMap((folder) => watchFolder(folder, () => true)),
    ];
  }

  function mend(): void {
    // Watching starts afresh before the repair, since a folder may be new, and damage done during it must be seen.
    restart();
    try {
      // Someone who deletes the whole state folder does not want part of it back.
      if (existsSync(pidPath(folders.state))) mendLaunchers(folders);
    } catch (error) {
      logError(error);
      // A failed repair's own writes must not start another, or a full disk would keep the daemon busy.
      restart();
    }
  }

  restart();
  return stop;
}
