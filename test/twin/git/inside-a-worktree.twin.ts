import { prints, twin, write } from '..';

twin('commit from a linked worktree that the user made', {
  prepare: 'git worktree add -q ../shop-hours -b hours',
  folder: '../shop-hours',
  steps: [
    write('../shop-hours/hours.md', 'Nine to five.\n'),
    'git add -A && git commit -qm "Give the hours"',
    prints('git branch', '+ main'),
    'git gc -q',
  ],
});
