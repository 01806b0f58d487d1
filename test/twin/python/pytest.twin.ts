import { edit, run, twin } from '..';

twin('see a test fail in pytest, mend the code, and see it pass', {
  files: {
    '.gitignore': '__pycache__\n.pytest_cache\nreports\n',
    'cart.py': 'def total(count):\n    return 3 + count\n',
    'test_cart.py': 'from cart import total\n\ndef test_total(tmp_path):\n    assert total(2) == 6\n',
  },
  unstable: ['reports/junit.xml'],
  steps: [
    run('python3 -m pytest -q', { status: 1 }),
    edit('cart.py', '3 + count', 'count * 3  # Each costs three.'),
    'python3 -m pytest -q --last-failed --junitxml=reports/junit.xml',
  ],
  afterwards: ['grep -c \'failures="0"\' reports/junit.xml'],
});
