import { edit, prints, twin, write } from '..';

twin('stash, switch branches and pop', {
  prepare: `
    git switch -qc hours && echo 'Nine to five.' > hours.md && git add -A && git commit -qm 'Give the hours'
    git switch -q main`,
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    write('idea.md', 'Sell pears.\n'),
    'git stash -u',
    'git switch hours',
    prints('ls', 'hours.md'),
    'git switch main && git stash pop',
    prints('git status --short', '?? idea.md'),
  ],
});
