import { edit, twin } from '..';
import { sshKey } from '../parts/git-remotes';

twin('sign a commit and a tag with an SSH key', {
  uses: [sshKey],
  prepare: `
    echo "dev@example.com $(cat ~/.ssh/id_work.pub)" > ~/.ssh/allowed_signers
    git config --global gpg.format ssh
    git config --global gpg.ssh.allowedSignersFile ~/.ssh/allowed_signers
    git config --global user.signingKey ~/.ssh/id_work
    git config --global commit.gpgSign true`,
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    'git commit -qam "Name the shop"',
    'git tag -s v1 -m "The first version"',
  ],
  afterwards: ['git verify-commit HEAD', 'git verify-tag v1'],
});
