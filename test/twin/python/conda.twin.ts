import { edit, prints, twin } from '..';
import { installed } from '../harness/machine/disk';

twin('run in an activated conda environment, edit and run', {
  mounts: { '~/micromamba/envs/shop': installed('twin-python') },
  // This is what `micromamba activate shop` leaves in a shell.
  path: ['~/micromamba/envs/shop/bin'],
  env: { CONDA_PREFIX: '/home/dev/micromamba/envs/shop', CONDA_DEFAULT_ENV: 'shop' },
  files: {
    'cart.py': "import os, sqlite3, ssl, sys\nprint(3 * 2, sys.version[:7], os.environ['CONDA_PREFIX'])\n",
  },
  steps: [
    prints('python3 cart.py', '6 3.12.15'),
    edit('cart.py', '* 2', '* 4'),
    prints('python cart.py', '12 3.12.15'),
  ],
});
