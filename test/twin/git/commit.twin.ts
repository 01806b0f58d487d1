import { edit, prints, twin, write } from '..';

twin('edit, add and commit', {
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    write('docs/hours.md', 'Nine to five.\n'),
    prints('git status --short', '?? docs/'),
    prints('git diff', '+# The shop'),
    `git add -A && git commit -qm "$(cat <<'EOF'\nGive the hours\n\nPeople kept asking.\nEOF\n)"`,
    'git commit -q --amend -m "Give the opening hours" && git tag -a v1 -m "The first version"',
  ],
});
