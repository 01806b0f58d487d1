import { prints, twin } from '..';
import { sshAliasRemote } from '../parts/git-remotes';

twin('check out a submodule, and move it to a newer commit', {
  uses: [sshAliasRemote],
  prepare: `
    git init -q /tmp/theme && cd /tmp/theme
    echo blue > colour.txt && git add -A && git commit -qm Blue
    git clone -q --bare . /srv/git/theme.git
    cd ~/projects/shop
    git submodule -q add work:/srv/git/theme.git theme && git commit -qm 'Add the theme'
    git submodule -q deinit theme && rm -rf .git/modules
    cd /tmp/theme && echo green > colour.txt && git commit -qam Green && git push -q /srv/git/theme.git main
    rm -rf /tmp/theme`,
  steps: [
    'git submodule update --init',
    prints('cat theme/colour.txt', 'blue'),
    'git submodule update --remote',
    'git commit -qam "Take the green theme"',
    prints('git submodule status', 'theme'),
  ],
});
