// `npm test` and `npm run bench`: install, build, check, run. Further arguments filter the test files.
import { installPackages, run } from './lib/shell.mjs';
import { installTestTools } from './lib/test-tools.mjs';

const bench = process.argv[2] === 'bench';
const filters = process.argv.slice(bench ? 3 : 2);
const projects = bench ? ['bench'] : ['unit', 'e2e', 'editor'];

installPackages();
installTestTools();
run(process.execPath, ['scripts/build.mjs', '--package']);
if (!bench) run(process.execPath, ['scripts/check.mjs']);
run(process.execPath, ['scripts/offline.mjs', ...projects.map((name) => `--project=${name}`), ...filters]);
