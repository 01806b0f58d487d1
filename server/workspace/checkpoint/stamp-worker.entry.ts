// One of the threads of `stampers.ts`.
import { parentPort } from 'node:worker_threads';
import { stampFolder } from './folder-stamp';

parentPort?.on('message', (folders: string[]) => parentPort?.postMessage(folders.map(stampFolder)));
