// One of the threads of `stampers.ts`.
import { parentPort, workerData } from 'node:worker_threads';
import { FolderLists } from './folder-lists';
import { stampFolder } from './folder-stamp';

const lists = new FolderLists(workerData as number | undefined);

parentPort?.on('message', (folders: string[]) =>
  parentPort?.postMessage(lists.pathsIn(folders).map(stampFolder)),
);
