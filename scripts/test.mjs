// `npm test`, and `npm run` with `bench`, `faults`, `twins` or `test:platforms`: install, build, check, run.
// Further arguments filter the test files.
import { installPlatformTools } from './lib/platform-tools.mjs';
import { installPackages, run } from './lib/shell.mjs';
import { installTestTools } from './lib/test-tools.mjs';
import { installTwinTools } from './lib/twin-tools.mjs';

const USUAL_PROJECTS = ['unit', 'e2e', 'each-user', 'editor'];
const SPECIAL_RUNS = {
  bench: { args: ['--project=bench'] },
  twins: { args: ['--project=twin'], installTools: installTwinTools },
  platforms: { args: ['--project=platform'], installTools: installPlatformTools },
  faults: {
    args: [
      '--project=e2e',
      '--testTimeout=900000',
      'faults/random',
      'faults/drafts',
      'faults/busy-user',
      'slow-review',
      'fuzz',
    ],
    env: { FAULT_KILLS: '1000', FAULT_ROUNDS: '100', FUZZ_RUNS: '5000', SLOW_REVIEW_SECONDS: '620' },
  },
};
const [first, ...rest] = process.argv.slice(2);
const special = Object.hasOwn(SPECIAL_RUNS, first) ? SPECIAL_RUNS[first] : undefined;
const args = special
  ? [...special.args, ...rest]
  : [...USUAL_PROJECTS.map((name) => `--project=${name}`), ...process.argv.slice(2)];

installPackages();
(special?.installTools ?? installTestTools)();
run(process.execPath, ['scripts/build.mjs', '--package']);
if (!special) run(process.execPath, ['scripts/check.mjs']);
run(process.execPath, ['scripts/offline.mjs', ...args], { env: { ...special?.env, ...process.env } });
