import { changes, sends, twin } from '..';
import { httpsRemote } from '../parts/git-remotes';

twin('push an LFS file over HTTPS, and fetch it again', {
  uses: [httpsRemote],
  prepare: `
    git lfs install
    git switch -qc pictures
    git lfs track '*.bin'
    seq 5000 | gzip -n > logo.bin
    git add -A && git commit -qm 'Add a picture'
    git push -qu origin pictures
    rm -rf .git/lfs/objects`,
  steps: [
    'git lfs fetch',
    changes('seq 9000 | gzip -n > banner.bin'),
    'git add banner.bin && git commit -qm "Add a banner"',
    sends('git push'),
  ],
});
