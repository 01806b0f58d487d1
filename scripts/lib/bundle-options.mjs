import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './shell.mjs';

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

// Shared by the bundles and the tests, so that both run the same code.
export const define = { AIRLOCK_VERSION: JSON.stringify(version) };
export const alias = { '@secretlint/profiler': join(root, 'server/trace/idle-profiler.ts') };
