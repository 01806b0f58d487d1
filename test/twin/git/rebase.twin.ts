import { prints, twin } from '..';

twin('rebase, squash, cherry-pick and merge, with no conflict', {
  files: { 'list.txt': 'apples\n1\n2\n3\n4\n5\npears\n' },
  prepare: `
    git switch -qc plums && echo plums > plums.txt && git add -A && git commit -qm 'Add plums'
    git switch -qc topic main && sed -i s/apples/red/ list.txt && git commit -qam 'Name the apples'
    sed -i 's/red/red apples/' list.txt && git commit -qa --fixup HEAD
    git switch -q main && sed -i 's/pears/green pears/' list.txt && git commit -qam 'Name the pears'
    git switch -q topic`,
  steps: [
    'GIT_SEQUENCE_EDITOR=true git rebase -i --autosquash main',
    'git cherry-pick plums',
    'git switch main && git merge --no-ff --no-edit topic',
    prints('cat list.txt', 'red apples'),
  ],
});
