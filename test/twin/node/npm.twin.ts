import { changes, edit, prints, twin } from '..';
import { acceptedOffers } from '../parts/mirror';
import { npmMirror, packageJson } from '../parts/node';

twin('install with npm, run, edit, install again and run', {
  uses: [npmMirror, acceptedOffers],
  files: { 'package.json': packageJson({ scripts: { test: 'node cart.js' } }) },
  steps: [
    changes('npm install prices'),
    prints('npm test', 'total 6'),
    edit('cart.js', '* 2', '* 4'),
    'npm ci',
    prints('npm test && npx price apple', 'total 12'),
  ],
});
