import { prints, twin } from '..';

twin('use an activated venv that lies outside the project', {
  files: { 'cart.py': "import sys\nfrom prices import APPLE\nprint('total', APPLE * 2, sys.prefix)\n" },
  path: ['~/.virtualenvs/shop/bin'],
  env: { VIRTUAL_ENV: '/home/dev/.virtualenvs/shop' },
  prepare: `
    /usr/bin/python3 -m venv --without-pip "$VIRTUAL_ENV"
    echo 'APPLE = 3' > "$(echo "$VIRTUAL_ENV"/lib/python3*/site-packages)/prices.py"`,
  steps: [prints('python3 cart.py && echo "$VIRTUAL_ENV"', 'total 6 /home/dev/.virtualenvs/shop')],
});
