import { edit, prints, run, twin } from '..';

twin("commit through the hooks in the user's own hooks folder", {
  files: {
    '~/.githooks/commit-msg': '#!/bin/sh\nprintf "\\nTicket: SHOP-1\\n" >> "$1"\n',
    '~/.githooks/pre-commit': '#!/bin/sh\n! git diff --cached | grep DO-NOT-COMMIT\n',
  },
  prepare: 'git config --global core.hooksPath ~/.githooks',
  steps: [
    edit('README.md', '# Shop', '# The shop DO-NOT-COMMIT'),
    run('git commit -qam "Name the shop"', { status: 1 }),
    edit('README.md', 'shop DO-NOT-COMMIT', 'shop'),
    'git commit -qam "Name the shop"',
    prints('git log -1 --format=%B', 'Ticket: SHOP-1'),
  ],
});
