// Bundles each `NAME.entry.ts` (Node) and `NAME.page.tsx` (webview) to `dist/NAME.js`. `--package` adds the .vsix.
import { chmodSync, cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { pageOptions, programOptions } from './lib/bundle-options.mjs';
import { notices } from './lib/notices.mjs';
import { root, run, tool } from './lib/shell.mjs';

const sources = ['server', 'extension'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((file) => join(root, folder, file)),
);
const entries = (suffix) =>
  sources.filter((file) => file.endsWith(suffix)).map((file) => ({ in: file, out: basename(file, suffix) }));

const outdir = join(root, 'dist');
rmSync(outdir, { recursive: true, force: true });
const programs = await build({ ...programOptions, outdir, entryPoints: entries('.entry.ts') });
const pages = await build({ ...pageOptions, outdir, entryPoints: entries('.page.tsx') });

writeFileSync(join(outdir, 'notices.txt'), notices([programs, pages]));
// Each finding of a lint links to its row in the manual, which must be there without a network.
cpSync(join(root, 'docs'), outdir, { recursive: true });
chmodSync(join(outdir, 'airlock.js'), 0o755);

if (process.argv.includes('--package')) {
  const flags = ['--no-dependencies', '--allow-missing-repository', '--readme-path=media/listing.md'];
  run(tool('vsce'), ['package', ...flags, '--out', 'dist/airlock.vsix'], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
}
