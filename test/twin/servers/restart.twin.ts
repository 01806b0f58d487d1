import { edit, prints, twin } from '..';
import { fetchPage, shopServer, waitUntilClosed } from '../parts/node';

twin('start a server, reach it, stop it by its saved id, and start it again', {
  uses: [shopServer],
  steps: [
    'node server.js > /tmp/server.log 2>&1 & echo $! > /tmp/pid',
    prints(fetchPage(), 'open'),
    'kill $(cat /tmp/pid)',
    waitUntilClosed(),
    edit('server.js', 'open', 'closed'),
    'node server.js > /tmp/server.log 2>&1 & echo $! > /tmp/pid',
    prints(fetchPage(), 'closed'),
    'kill $(cat /tmp/pid)',
  ],
});
