import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { programOptions } from '../../scripts/lib/bundle-options.mjs';
import { projectRoot } from './machine';

const copyBuild = (folder) =>
  cpSync(join(projectRoot, 'dist'), folder, { recursive: true, filter: (path) => !path.endsWith('.vsix') });

/** A copy of the built product with one constant changed in one bundle or several. */
export function editedBuild(folder, bundles, before, after) {
  copyBuild(folder);
  for (const bundle of [bundles].flat()) {
    const text = readFileSync(join(folder, bundle), 'utf8');
    if (!text.includes(before)) throw new Error(`${bundle} does not hold ${before}`);
    writeFileSync(join(folder, bundle), text.replaceAll(before, after));
  }
  return join(folder, 'airlock.js');
}

/**
 * A copy of the built product with some modules of one entry replaced. `modules` maps a module's path to
 * the text of its stand-in, which has the original as `real` and passes on every export that it does not define.
 */
export async function brokenBuild(folder, modules, entry = 'verify/verify-daemon') {
  copyBuild(folder);
  const unused = new Set(Object.keys(modules));
  const replace = (bundler) =>
    bundler.onLoad({ filter: /\/server\/.*\.ts$/ }, ({ path, suffix }) => {
      const name = path.slice(join(projectRoot, 'server/').length, -'.ts'.length);
      if (suffix || !unused.delete(name)) return null;
      const real = JSON.stringify(`${path}?real`);
      const contents = `import * as real from ${real}; export * from ${real}; ${modules[name]}`;
      return { contents, loader: 'ts' };
    });
  await build({
    ...programOptions,
    minify: false,
    entryPoints: [join(projectRoot, `server/${entry}.entry.ts`)],
    outfile: join(folder, `${basename(entry)}.js`),
    plugins: [{ name: 'replace', setup: replace }],
  });
  if (unused.size > 0) throw new Error(`${entry} has no module ${[...unused].join(', ')}`);
  return join(folder, 'airlock.js');
}
