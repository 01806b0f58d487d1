import { prints, twin } from '..';
import { fetchPage, shopServer, waitUntilClosed } from '../parts/node';

twin('find a server by its port and in the list of processes, and stop it', {
  uses: [shopServer],
  steps: [
    'nohup npm start > /tmp/server.log 2>&1 &',
    prints(fetchPage(), 'open'),
    prints('ps -eo args | grep -x "node server.js"', 'node server.js'),
    'kill $(lsof -t -i :3000 -s TCP:LISTEN)',
    waitUntilClosed(),
  ],
  cause: /port 3000 is held by node/,
});
