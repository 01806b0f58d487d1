import { run, twin, write } from '..';
import { gitHost, TOKEN } from '../parts/git-host';

twin('commit through a pre-commit hook that is already in its cache', {
  uses: [gitHost],
  files: {
    '/srv/sources/hooks/.pre-commit-hooks.yaml':
      '- { id: trim, name: trim, entry: trim.sh, language: script }\n',
    '/srv/sources/hooks/trim.sh': '#!/bin/sh\nsed -i "s/ *$//" "$@"\n',
    '~/.gitconfig': '[credential]\nhelper = store\n',
    '~/.git-credentials': `https://dev:${TOKEN}@git.example.test\n`,
    '.pre-commit-config.yaml':
      'repos:\n  - { repo: "https://git.example.test/acme/hooks.git", rev: v1.0, hooks: [{ id: trim }] }\n',
  },
  prepare: `
    (cd /srv/sources/hooks && git init -q && git add -A && git commit -qm Hooks && git tag v1.0)
    git clone -q --bare /srv/sources/hooks /srv/git/hooks.git
    pre-commit install --install-hooks`,
  steps: [
    write('list.txt', 'apples   \n'),
    run('git add -A && git commit -qm "Add a list"', { status: 1, asks: ['change'] }),
    'git add -A && git commit -qm "Add a list"',
  ],
});
