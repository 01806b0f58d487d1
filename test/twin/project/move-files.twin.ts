import { changes, prints, twin } from '..';

twin('rename, link and delete files and folders', {
  files: {
    'lib/cart.js': 'cart\n',
    'lib/old.js': 'old\n',
    'notes/todo.md': 'todo\n',
    'run.sh': 'echo open\n',
  },
  steps: [
    changes('git mv lib src && git rm -qf src/old.js'),
    changes('mv notes docs && ln -s docs/todo.md TODO.md && chmod +x run.sh'),
    changes('sed -i s/cart/basket/ src/cart.js'),
    'git add -A && git commit -qm "Tidy up"',
    prints('git show --stat --format= HEAD', 'todo.md'),
  ],
});
