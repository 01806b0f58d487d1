import { edit, prints, twin } from '..';

twin('commit under the identity and settings that an included file gives this folder', {
  files: {
    '~/.gitconfig': '[includeIf "gitdir:~/projects/"]\npath = ~/.config/git/work\n',
    '~/.config/git/work': '[user]\nemail = dev@work.example.com\n[diff]\nnoprefix = true\n',
  },
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    prints('git diff', '+++ README.md'),
    'git commit -qam "Name the shop"',
    prints('git log -1 --format=%ae', 'dev@work.example.com'),
  ],
});
