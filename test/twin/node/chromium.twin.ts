import { prints, twin } from '..';

twin("take a screenshot with Debian's Chromium", {
  files: {
    '.gitignore': 'screenshots\n',
    'page.html': "<body><script>document.write('total ' + 3 * 2)</script></body>\n",
    'browse.sh': `#!/bin/sh
exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update \\
  --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$(mktemp -d)" "$@" page.html
`,
  },
  steps: [prints('mkdir screenshots && ./browse.sh --dump-dom --screenshot=screenshots/page.png', 'total 6')],
});
