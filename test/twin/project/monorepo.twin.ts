import { changes, edit, prints, twin } from '..';
import { packageJson } from '../parts/node';

twin("work in a monorepo's subfolder, with a package beside it", {
  files: {
    '.gitignore': 'node_modules\n',
    'package.json': packageJson({ workspaces: ['packages/*'] }),
    'packages/prices/package.json': packageJson({ name: 'prices', main: 'index.js' }),
    'packages/prices/index.js': 'export const apple = 3;\n',
    'packages/web/package.json': packageJson({
      name: 'web',
      scripts: { test: 'node cart.js' },
      dependencies: { prices: '1.0.0' },
    }),
    'packages/web/cart.js': "import { apple } from 'prices';\nconsole.log('total', apple * 2);\n",
  },
  folder: 'packages/web',
  steps: [
    changes('npm install'),
    prints('npm test', 'total 6'),
    edit('packages/prices/index.js', '3', '5'),
    prints('npm test', 'total 10'),
    'cd ../.. && git add -A && git commit -qm "Raise the price"',
    prints('pwd', '/projects/shop\n'),
  ],
});
