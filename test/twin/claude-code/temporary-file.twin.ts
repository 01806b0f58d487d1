import { edit, prints, twin } from '..';

twin('write a script in /tmp with a command, edit it, and run it', {
  realAgent: true,
  steps: [
    'echo "print(3 * 2)" > /tmp/r.py',
    edit('/tmp/r.py', '* 2', '* 4', []),
    prints('python3 /tmp/r.py', '12'),
  ],
});
