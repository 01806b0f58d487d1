import { prints, run, twin } from '..';
import { npmMirror, packageJson } from '../parts/node';

twin('install from a mirror on a private address, after `init --yes` has allowed nothing', {
  uses: [npmMirror],
  files: { 'package.json': packageJson() },
  steps: [
    run('npm install --fetch-retries=0 prices', { asks: ['send', 'change'] }),
    prints('node cart.js', 'total 6'),
  ],
  cause: /mirror\.example\.test/,
});
