import { prints, twin } from '..';

twin('bisect to the commit that broke a test', {
  prepare: 'for n in 1 2 3 4 5 6; do echo $n > count.txt; git add -A; git commit -qm "Count $n"; done',
  steps: [
    'git bisect start HEAD HEAD~5',
    `git bisect run sh -c '[ "$(cat count.txt)" -lt 4 ]'`,
    prints('git log -1 --format=%s refs/bisect/bad', 'Count 4'),
    'git bisect reset',
  ],
});
