import { edit, twin } from '..';

twin('sign a commit and a tag with a GPG key', {
  prepare: `
    gpg -q --batch --passphrase '' --quick-generate-key 'Dev <dev@example.com>' ed25519 sign never
    gpgconf --kill gpg-agent
    git config --global commit.gpgSign true
    git config --global tag.gpgSign true`,
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    'git commit -qam "Name the shop"',
    'git tag v1 -m "The first version"',
  ],
  afterwards: ['git verify-commit HEAD', 'git verify-tag v1'],
});
