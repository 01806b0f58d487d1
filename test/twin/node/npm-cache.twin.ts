import { prints, twin } from '..';
import { npmMirror, packageJson } from '../parts/node';

twin("install offline from the user's npm cache", {
  uses: [npmMirror],
  files: { 'package.json': packageJson() },
  prepare: 'npm install prices && git add -A && git commit -qm "Use prices" && rm -r node_modules',
  steps: ['npm ci --offline', prints('node cart.js', 'total 6')],
});
