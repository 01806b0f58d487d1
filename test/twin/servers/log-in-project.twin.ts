import { prints, twin } from '..';
import { fetchPage, waitUntilClosed } from '../parts/node';

twin('start a server that logs to an ignored file, read the log, and stop it', {
  files: { '.gitignore': '*.log\n', 'site/index.html': 'open\n' },
  unstable: ['server.log'],
  steps: [
    'python3 -u -m http.server 8000 -b 127.0.0.1 -d site > server.log 2>&1 & echo $! > /tmp/pid',
    prints(fetchPage('localhost:8000'), 'open'),
    prints('grep -c "GET / " server.log', '1'),
    'kill $(cat /tmp/pid)',
    waitUntilClosed(8000),
  ],
  afterwards: ['grep -c "GET / " server.log | sed "s/^[1-9].*/logged/"'],
});
