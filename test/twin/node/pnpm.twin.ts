import { changes, edit, prints, twin } from '..';
import { acceptedOffers } from '../parts/mirror';
import { npmMirror, packageJson, realPackages } from '../parts/node';

twin('install with pnpm, run, edit, install again and run', {
  uses: [npmMirror, acceptedOffers, realPackages],
  files: { 'package.json': packageJson({ scripts: { test: 'node cart.js' } }) },
  path: ['~/.local/share/pnpm'],
  env: { PNPM_HOME: '/home/dev/.local/share/pnpm' },
  prepare: `
    mkdir -p "$PNPM_HOME/.tools" && cp -r /opt/packages/pnpm "$PNPM_HOME/.tools"
    ln -s .tools/pnpm/bin/pnpm.cjs "$PNPM_HOME/pnpm"`,
  unstable: ['node_modules/.modules.yaml', 'node_modules/.pnpm-workspace-state*'],
  steps: [
    changes('pnpm add prices'),
    prints('pnpm -s test', 'total 6'),
    edit('cart.js', '* 2', '* 4'),
    'pnpm install --frozen-lockfile',
    prints('pnpm -s test', 'total 12'),
  ],
  // The user's own pnpm must accept what the agent's installed.
  afterwards: ['pnpm -s remove prices'],
});
