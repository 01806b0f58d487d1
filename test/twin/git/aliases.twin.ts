import { edit, prints, twin } from '..';

twin("use the aliases in the user's configuration", {
  files: { '~/.gitconfig': '[alias]\nst = status --short\nsave = "!git add -A && git commit -qm Save"\n' },
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    prints('git st', ' M README.md'),
    'git save',
    prints('git log --format=%s', 'Save'),
  ],
});
