import { prints, twin } from '..';

twin('run code that uses a repository beside the project', {
  files: {
    '../prices/index.mjs': 'export const apple = 3;\n',
    'cart.mjs': "import { apple } from '../prices/index.mjs';\nconsole.log('total', apple * 2);\n",
  },
  prepare: 'cd ../prices && git init -q && git add -A && git commit -qm "Price the apples"',
  steps: [prints('node cart.mjs', 'total 6'), prints('git -C ../prices log --format=%s', 'Price the apples')],
  cause: /prices/,
});
