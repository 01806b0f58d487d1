import { prints, twin } from '..';

const PROGRAMS = '/srv/current-system/sw/bin';

twin('run commands where PATH holds no system folder, as on NixOS', {
  files: { '~/.claude/settings.json': JSON.stringify({ env: { PATH: PROGRAMS } }) },
  path: [PROGRAMS],
  prepare: `mkdir -p ${PROGRAMS} && for name in bash sh cat git node; do ln -s "$(command -v $name)" ${PROGRAMS}; done`,
  steps: [prints('cat README.md && command -v git && git status -sb', `${PROGRAMS}/git`)],
});
