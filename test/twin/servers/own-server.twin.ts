import { prints, twin } from '..';
import { fetchPage, shopServer } from '../parts/node';

twin("reach the session's own server from clients that follow the proxy settings", {
  uses: [shopServer],
  files: {
    'client.py': 'import sys, urllib.request\nprint(urllib.request.urlopen(sys.argv[1]).read())\n',
  },
  steps: [
    'node server.js > /tmp/server.log 2>&1 &',
    prints(fetchPage('http://127.0.0.1:3000'), 'open'),
    prints('curl -sS http://shop.localhost:3000 http://0.0.0.0:3000', 'open\nopen'),
    prints('python3 client.py http://localhost:3000', 'open'),
    prints('node -e "fetch(\'http://127.0.0.1:3000\').then((r) => r.text()).then(console.log)"', 'open'),
  ],
});
