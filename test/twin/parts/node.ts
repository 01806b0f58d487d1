import { installed } from '../harness/machine/disk';
import type { Part } from '../harness/workflow';
import { mirror } from './mirror';

export const packageJson = (more: object = {}): string =>
  `${JSON.stringify({ name: 'shop', version: '1.0.0', private: true, type: 'module', ...more }, null, 2)}\n`;

/** The locked packages of test/twin/packages, for a workflow to copy from. */
export const realPackages: Part = { mounts: { '/opt/packages': installed('twin-packages', 'node_modules') } };

/** The mirror has the package `prices`, and the project uses it. */
export const npmMirror: Part = {
  uses: [mirror],
  files: {
    '/srv/sources/prices/package.json':
      '{ "name": "prices", "version": "1.0.0", "bin": { "price": "price.js" } }',
    '/srv/sources/prices/index.js': 'exports.apple = 3;\n',
    '/srv/sources/prices/price.js': "#!/usr/bin/env node\nconsole.log(require('.')[process.argv[2]]);\n",
    '.gitignore': 'node_modules\n',
    'cart.js': "import { apple } from 'prices';\nconsole.log('total', apple * 2);\n",
  },
  prepare: `
    mkdir -p /srv/mirror/npm/prices && cd /srv/mirror/npm/prices
    tar czf prices-1.0.0.tgz -C /srv/sources --transform s/^prices/package/ prices
    jq --arg sum "sha512-$(openssl sha512 -binary prices-1.0.0.tgz | base64 -w0)" \\
      '{name, "dist-tags": {latest: .version}, versions: {(.version): (. + {dist: {integrity: $sum,
        tarball: "https://mirror.example.test/npm/prices/prices-1.0.0.tgz"}})}}' \\
      /srv/sources/prices/package.json > index.json`,
};

export const vite: Part = {
  uses: [realPackages],
  files: {
    'package.json': packageJson({ scripts: { build: 'vite build', dev: 'vite' } }),
    '.gitignore': 'node_modules\ndist\n',
    'index.html': '<!doctype html><script type="module" src="/main.js"></script>\n',
  },
  prepare: `
    mkdir node_modules
    tar c -C /opt/packages --exclude=./pnpm --exclude=./playwright-core . | tar x -C node_modules`,
};

/** A server of the project's own, on port 3000. */
export const shopServer: Part = {
  files: {
    'package.json': packageJson({ scripts: { start: 'node server.js' } }),
    'server.js': `import { createServer } from 'node:http';
createServer((request, response) => response.end('open\\n')).listen(3000, '127.0.0.1');
`,
  },
};

/** Fetches a page, waiting for a server that is still starting. */
export const fetchPage = (url = 'http://localhost:3000'): string =>
  `curl -sS --retry 30 --retry-delay 1 --retry-connrefused ${url}`;

/** Fails unless the port is closed within a few seconds. */
export const waitUntilClosed = (port = 3000): string =>
  `for try in $(seq 50); do curl -so /dev/null localhost:${port} || break; sleep 0.1; done; ! curl -so /dev/null localhost:${port}`;
