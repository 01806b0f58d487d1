import { prints, twin } from '..';
import { sshAgent } from '../parts/git-remotes';

twin('rebase signed commits, with the key in an SSH agent', {
  uses: [sshAgent],
  prepare: `
    echo "dev@example.com $(cat ~/.ssh/id_work.pub)" > ~/.config/git/allowed_signers
    git config --global gpg.format ssh
    git config --global gpg.ssh.allowedSignersFile ~/.config/git/allowed_signers
    git config --global user.signingKey "key::$(cat ~/.ssh/id_work.pub)"
    git config --global commit.gpgSign true
    git branch topic
    git commit -q --allow-empty -m 'Move on'
    git switch -q topic
    for name in one two; do echo $name > $name.txt; git add -A; git commit -qm "Add $name"; done`,
  steps: ['git rebase main', prints('git log -2 --format="%G? %s"', 'G Add two')],
  afterwards: ['git verify-commit HEAD HEAD~1'],
});
