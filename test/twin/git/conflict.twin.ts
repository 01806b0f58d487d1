import { changes, prints, run, twin } from '..';

twin("resolve a merge's conflict, shown in the user's style", {
  files: { '~/.gitconfig': '[merge]\nconflictStyle = diff3\n', 'price.txt': '3\n' },
  prepare: `
    git switch -qc dear && echo 5 > price.txt && git commit -qam 'Raise the price'
    git switch -q main && echo 2 > price.txt && git commit -qam 'Lower the price'`,
  steps: [
    run('git merge dear', { status: 1, asks: ['change'] }),
    prints('cat price.txt', '|||||||'),
    changes('echo 4 > price.txt'),
    'git commit -qa --no-edit',
  ],
});
