import { changes, prints, twin, write } from '..';

twin('work in a linked worktree beside the project', {
  steps: [
    changes('git worktree add -q ../shop-hours -b hours'),
    write('../shop-hours/hours.md', 'Nine to five.\n'),
    'cd ../shop-hours && git add -A && git commit -qm "Give the hours"',
    prints('git status -sb', '## hours'),
    'cd ../shop && git merge -q hours',
  ],
});
