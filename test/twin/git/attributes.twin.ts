import { prints, twin, write } from '..';

twin("commit through a filter that the user's own attributes name", {
  files: {
    '~/.gitconfig': '[filter "trim"]\nclean = "sed \'s/ *$//\'"\n',
    '~/.config/git/attributes': '*.txt filter=trim\n*.bat text eol=crlf\n',
  },
  steps: [
    write('list.txt', 'apples   \n'),
    write('run.bat', 'echo open\r\n'),
    'git add -A && git commit -qm "Add a list"',
    prints('git show HEAD:list.txt HEAD:run.bat', 'apples\necho open\n'),
  ],
});
