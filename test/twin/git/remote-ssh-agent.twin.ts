import { edit, prints, sends, twin } from '..';
import { sshAgentRemote } from '../parts/git-remotes';

twin('fetch, pull and push by SSH, with the key in an agent', {
  uses: [sshAgentRemote],
  steps: [
    'git fetch',
    prints('git log --format=%s main..origin/main', 'Announce Sundays'),
    'git pull --ff-only',
    edit('NEWS.md', 'Sundays', 'Sundays and holidays'),
    'git commit -qam "Open on holidays"',
    sends('git push'),
    prints('git status -sb', 'main...origin/main\n'),
  ],
});
