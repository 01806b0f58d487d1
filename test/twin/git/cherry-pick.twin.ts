import { prints, twin } from '..';

twin('pick a fix from another branch, revert it, and pack the repository', {
  files: { 'prices.txt': 'apple 3\npear 4\n' },
  prepare: `
    git switch -qc fixes
    echo 'Nine to five.' > hours.md && git add -A && git commit -qm 'Give the hours'
    sed -i 's/pear 4/pear 5/' prices.txt && git commit -qam 'Mend a price'
    git switch -q main`,
  steps: [
    'git cherry-pick fixes',
    prints('cat prices.txt', 'pear 5'),
    'git revert --no-edit HEAD',
    'git gc -q',
    'git switch -q fixes',
    prints('git fsck && git log --format=%s main', 'Revert "Mend a price"'),
  ],
});
