import { prints, twin } from '..';

twin("run the user's own programs, linked from a store as Nix and Homebrew do", {
  files: {
    '/srv/store/a1b2-tally-1.0/bin/tally':
      '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../share/total"\n',
    '/srv/store/a1b2-tally-1.0/share/total': 'total 6\n',
    '~/dotfiles/bin/greet': '#!/usr/bin/env bash\necho hello\n',
  },
  path: ['~/.nix-profile/bin', '~/bin'],
  prepare: `
    mkdir -p /srv/store/c3d4-profile/bin && ln -s /srv/store/a1b2-tally-1.0/bin/tally /srv/store/c3d4-profile/bin
    ln -s /srv/store/c3d4-profile ~/.nix-profile
    ln -s dotfiles/bin ~/bin`,
  steps: [prints('tally', 'total 6'), prints('greet', 'hello')],
});
