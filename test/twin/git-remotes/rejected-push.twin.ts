import { edit, run, sends, twin } from '..';
import { httpsRemote } from '../parts/git-remotes';

twin('have a push rejected, pull with a rebase, push, and force an amended commit', {
  uses: [httpsRemote],
  files: { '~/.gitconfig': '[pull]\nrebase = true\n' },
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    'git commit -qam "Name the shop"',
    run('git push', { status: 1, asks: ['send'] }),
    'git pull',
    sends('git push'),
    sends('git commit -q --amend -m "Rename the shop" && git push --force-with-lease'),
  ],
});
