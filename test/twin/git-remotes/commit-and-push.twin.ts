import { edit, run, twin } from '..';
import { sshAliasRemote } from '../parts/git-remotes';

twin('commit and push in one command, with the output piped', {
  uses: [sshAliasRemote],
  steps: [
    'git switch -qc name',
    edit('README.md', '# Shop', '# The shop'),
    run('git commit -qam "Name the shop" && git push -u origin name 2>&1 | tail -n 2', {
      asks: ['send'],
      prints: '[new branch]',
    }),
    run('echo Welcome. >> README.md && git commit -qam Welcome && git push -q', { asks: ['change', 'send'] }),
  ],
});
