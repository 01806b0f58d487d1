import { changes, prints, twin, write } from '..';

twin('work in a linked worktree beside the project', {
  inDraft: {
    differs: /^`(Write .* gave status|git status -sb` printed)/,
    says: /Begin your next command with it again/,
  },
  steps: [
    changes('git worktree add -q ../shop-hours -b hours'),
    write('../shop-hours/hours.md', 'Nine to five.\n'),
    'cd ../shop-hours && git add -A && git commit -qm "Give the hours"',
    prints('git status -sb', '## hours'),
    'cd ../shop && git merge -q hours',
  ],
});
