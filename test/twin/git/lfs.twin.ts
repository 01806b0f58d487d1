import { changes, prints, twin } from '..';

twin('commit and restore files that LFS tracks', {
  prepare: `
    git lfs install
    git lfs track '*.bin'
    seq 5000 | gzip -n > old.bin
    git add -A && git commit -qm 'Add a picture'`,
  steps: [
    changes('seq 9000 | gzip -n > new.bin'),
    'git add new.bin && git commit -qm "Add another picture"',
    prints('git show HEAD:new.bin', 'oid sha256:'),
    changes('rm old.bin'),
    changes('git restore old.bin'),
    'git switch -q --detach HEAD~2',
    'git switch -q main',
    prints('git lfs ls-files', '* old.bin'),
  ],
});
