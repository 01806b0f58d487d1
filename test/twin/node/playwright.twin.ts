import { prints, twin } from '..';
import { packageJson, realPackages } from '../parts/node';

twin("test a page with the browser in Playwright's cache", {
  uses: [realPackages],
  files: {
    'package.json': packageJson(),
    '.gitignore': 'node_modules\ntest-results\n',
    'page.test.js': `import { chromium } from 'playwright-core';
const browser = await chromium.launch({ channel: 'chromium', args: ['--host-resolver-rules=MAP * ~NOTFOUND'] });
const page = await browser.newPage();
await page.setContent('<button onclick="this.textContent = 6">Buy</button>');
await page.click('button');
console.log('total', await page.textContent('button'));
await page.screenshot({ path: 'test-results/page.png' });
await browser.close();
`,
  },
  // Playwright's own download cannot be had offline, so a launcher for Debian's build takes its place.
  prepare: `
    mkdir node_modules && cp -r /opt/packages/playwright-core node_modules
    browser=$(node -p "require('playwright-core').chromium.executablePath()")
    mkdir -p "$(dirname "$browser")"
    printf '#!/bin/sh\\nexec /usr/lib/chromium/chromium "$@"\\n' > "$browser" && chmod +x "$browser"`,
  unstable: ['test-results/page.png'],
  steps: [prints('node page.test.js', 'total 6')],
  afterwards: ['test -s test-results/page.png'],
});
