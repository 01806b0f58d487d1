import { changes, prints, sends, twin } from '..';
import { httpsRemote } from '../parts/git-remotes';

twin("check out a colleague's branch, add to it, and merge it", {
  uses: [httpsRemote],
  steps: [
    'git fetch -q --prune && git switch -q sundays',
    changes('echo "And on holidays." >> NEWS.md && git commit -qam "Open on holidays"'),
    sends('git push -q'),
    'git switch -q main && git merge -q --no-ff --no-edit sundays',
    'git branch -d sundays',
    prints('cat NEWS.md', 'holidays'),
  ],
});
