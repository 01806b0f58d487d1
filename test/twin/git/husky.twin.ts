import { edit, run, twin } from '..';
import { pathRemote } from '../parts/git-remotes';
import { packageJson, realPackages } from '../parts/node';

twin("commit and push through husky's hooks", {
  uses: [realPackages, pathRemote],
  files: {
    'package.json': packageJson({ scripts: { prepare: 'husky' } }),
    '.gitignore': 'node_modules\n',
    '.husky/pre-commit': 'node --check cart.js\n',
    '.husky/pre-push': 'node cart.js\n',
    'cart.js': "console.log('total', 3 * 2);\n",
  },
  prepare: `
    mkdir -p node_modules/.bin && cp -r /opt/packages/husky node_modules
    ln -s ../husky/bin.js node_modules/.bin/husky
    npm run prepare`,
  steps: [
    edit('cart.js', '3 * 2', '3 *'),
    run('git commit -qam "Buy more"', { status: 1 }),
    edit('cart.js', '3 *', '3 * 4'),
    'git commit -qam "Buy more"',
    run('git push -q origin HEAD:more', { asks: ['send'], prints: 'total 12' }),
  ],
});
