import { changes, edit, prints, twin } from '..';
import { INDEX, pythonMirror } from '../parts/python';

twin('add a package with uv, run, edit and run', {
  uses: [pythonMirror],
  files: {
    '~/.config/uv/uv.toml': `python-downloads = "never"\n[[index]]\nurl = "${INDEX}"\ndefault = true\n`,
    'pyproject.toml':
      '[project]\nname = "shop"\nversion = "1.0"\nrequires-python = ">=3.9"\ndependencies = []\n',
  },
  steps: [
    changes('uv add prices'),
    prints('uv run cart.py', 'total 6'),
    edit('cart.py', '* 2', '* 4'),
    prints('uv sync --locked && uv run cart.py', 'total 12'),
  ],
});
