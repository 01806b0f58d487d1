// npm runs this before it packs, links or installs from git, each of which needs `dist/`.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { vsix } from './lib/editors.mjs';
import { installPackages, root, run } from './lib/shell.mjs';

const { npm_command, npm_config_global, npm_config_global_prefix, _PACOTE_NO_PREPARE_ } = process.env;

/**
 * To install from git, npm runs `npm install` in a temporary clone, and then packs that. Under `-g` the inner
 * install is global too: it fetches nothing, and leaves a link to the clone where the package should be unpacked.
 */
function removeLinkToClone() {
  const installed = join(
    npm_config_global_prefix,
    process.platform === 'win32' ? '' : 'lib',
    'node_modules/airlock',
  );
  if (!existsSync(installed) || realpathSync(installed) !== realpathSync(root)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

if (npm_command === 'ci') {
  // `npm start` and `npm test` begin with it, and then build by themselves.
} else if (_PACOTE_NO_PREPARE_) {
  // This is that inner install. Packing runs this script again.
  if (npm_config_global === 'true') removeLinkToClone();
} else {
  if (!existsSync(join(root, 'node_modules', 'esbuild'))) installPackages();
  // A build empties `dist/`, and the person may have yet to install the extension from there.
  run(process.execPath, ['scripts/build.mjs', ...(existsSync(vsix) ? ['--package'] : [])]);
}
