import { prints, twin } from '..';
import { installed, placeOf } from '../harness/machine/disk';
import { packageJson } from '../parts/node';

const SHELL_LINK = '~/.local/state/fnm_multishells/4021_1767000000000';

twin('run the Node that fnm has chosen', {
  mounts: { '~/.local/share/fnm/node-versions/v22.22.3/installation': installed('twin-node') },
  files: { '.node-version': '22\n', 'package.json': packageJson({ scripts: { test: 'node --version' } }) },
  // This is what `eval "$(fnm env)"` leaves in a shell.
  path: [`${SHELL_LINK}/bin`],
  env: { FNM_MULTISHELL_PATH: placeOf(SHELL_LINK), FNM_DIR: placeOf('~/.local/share/fnm') },
  prepare: `mkdir -p $(dirname ${SHELL_LINK}) && fnm use`,
  steps: [prints('node --version', 'v22.22.3'), prints('npm test', 'v22.22.3')],
});
