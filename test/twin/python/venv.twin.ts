import { edit, prints, twin } from '..';
import { pythonMirror } from '../parts/python';

twin('make a venv, install with pip, run, edit and run', {
  uses: [pythonMirror],
  steps: [
    'python3 -m venv .venv',
    '. .venv/bin/activate && pip install prices',
    prints('.venv/bin/python cart.py', 'total 6'),
    edit('cart.py', '* 2', '* 4'),
    prints('.venv/bin/python cart.py', 'total 12'),
  ],
});
