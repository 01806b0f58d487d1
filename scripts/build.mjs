// Bundles each `NAME.entry.ts` (Node) and `NAME.page.tsx` (webview) to `dist/NAME.js`. `--package` adds the .vsix.
import { chmodSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { alias, define } from './lib/bundle-options.mjs';
import { notices } from './lib/notices.mjs';
import { root, run, tool } from './lib/shell.mjs';

const sources = ['server', 'extension'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((file) => join(root, folder, file)),
);
const entries = (suffix) =>
  sources.filter((file) => file.endsWith(suffix)).map((file) => ({ in: file, out: basename(file, suffix) }));

const common = {
  outdir: join(root, 'dist'),
  bundle: true,
  minify: true,
  metafile: true,
  logLevel: 'warning',
  loader: { '.yaml': 'text', '.sh': 'text', '.ttf': 'dataurl' },
  // The default entry of jsonc-parser bundles, then fails to load.
  mainFields: ['module', 'main'],
  define,
  alias,
};

rmSync(common.outdir, { recursive: true, force: true });
const programs = await build({
  ...common,
  entryPoints: entries('.entry.ts'),
  platform: 'node',
  target: 'node20',
  external: ['vscode'],
  define: { ...define, 'import.meta.url': 'moduleUrl' },
  inject: [join(root, 'scripts/lib/module-url.mjs')],
});
const pages = await build({
  ...common,
  entryPoints: entries('.page.tsx'),
  platform: 'browser',
  target: 'es2022',
});

writeFileSync(join(common.outdir, 'notices.txt'), notices([programs, pages]));
chmodSync(join(common.outdir, 'airlock.js'), 0o755);

if (process.argv.includes('--package')) {
  const flags = ['--no-dependencies', '--allow-missing-repository', '--no-rewrite-relative-links'];
  run(tool('vsce'), ['package', ...flags, '--out', 'dist/airlock.vsix'], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
}
