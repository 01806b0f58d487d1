import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './shell.mjs';

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

// Shared by the bundles and the tests, so that both run the same code.
export const define = { AIRLOCK_VERSION: JSON.stringify(version) };
export const alias = { '@secretlint/profiler': join(root, 'server/trace/redaction/idle-profiler.ts') };

const common = {
  bundle: true,
  minify: true,
  metafile: true,
  logLevel: 'warning',
  loader: {
    '.yaml': 'text',
    '.sh': 'text',
    '.py': 'text',
    '.inline.cjs': 'text',
    '.inline.mjs': 'text',
    '.ttf': 'dataurl',
  },
  // The default entry of jsonc-parser bundles, then fails to load.
  mainFields: ['module', 'main'],
  define,
  alias,
};

export const programOptions = {
  ...common,
  platform: 'node',
  // A logged stack and a debugger both need the lines of the source, but not a copy of its text.
  sourcemap: 'linked',
  sourcesContent: false,
  target: 'node20',
  external: ['vscode'],
  define: { ...define, 'import.meta.url': 'moduleUrl' },
  inject: [join(root, 'scripts/lib/module-url.mjs')],
};

export const pageOptions = { ...common, platform: 'browser', target: 'es2022' };
