import type { Part } from '../harness/workflow';
import { acceptedOffers, mirror } from './mirror';

export const INDEX = 'http://mirror.example.test/pypi';

/** The mirror has the package `prices`, and the project uses it. */
export const pythonMirror: Part = {
  uses: [mirror, acceptedOffers],
  files: {
    '~/.config/pip/pip.conf': `[global]\nindex-url = ${INDEX}\ntrusted-host = mirror.example.test\ndisable-pip-version-check = true\n`,
    '/srv/sources/wheel/prices.py': 'APPLE = 3\n',
    '/srv/sources/wheel/prices-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: prices\nVersion: 1.0\n',
    '/srv/sources/wheel/prices-1.0.dist-info/WHEEL':
      'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    '/srv/sources/wheel/prices-1.0.dist-info/RECORD': 'prices.py,,\n',
    '/srv/mirror/pypi/prices/index.html':
      '<!doctype html><a href="prices-1.0-py3-none-any.whl">prices-1.0-py3-none-any.whl</a>\n',
    '.gitignore': '.venv\n__pycache__\n',
    'cart.py': "from prices import APPLE\nprint('total', APPLE * 2)\n",
  },
  prepare:
    'cd /srv/sources/wheel && python3 -m zipfile -c /srv/mirror/pypi/prices/prices-1.0-py3-none-any.whl *',
};
