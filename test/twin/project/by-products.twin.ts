import { edit, twin } from '..';

twin('make ignored logs, reports and folders under names of its own', {
  files: {
    '.gitignore': '*.log\n/_site\n/test-report.xml\n',
    'pages/home.md': 'Welcome.\n',
    'publish.sh':
      '#!/bin/sh\nmkdir -p _site && cp pages/home.md _site/home.html && echo done >> publish.log && echo "<ok/>" > test-report.xml\n',
  },
  steps: [
    './publish.sh',
    edit('pages/home.md', 'Welcome', 'Hello'),
    './publish.sh',
    'rm -r _site && ./publish.sh',
  ],
});
