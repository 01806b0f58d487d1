import { edit, prints, twin } from '..';
import { fetchPage, vite } from '../parts/node';

twin("see an edit through Vite's development server", {
  uses: [vite],
  files: { 'main.js': "document.title = 'closed';\n" },
  unstable: ['node_modules/.vite'],
  steps: [
    'npm run dev -- --host 127.0.0.1 > /tmp/vite.log 2>&1 &',
    prints(`${fetchPage('localhost:5173/main.js')} | head -n 1`, 'closed'),
    edit('main.js', 'closed', 'open'),
    prints(
      'for try in $(seq 100); do curl -s localhost:5173/main.js | grep "title = .open" && break; sleep 0.1; done',
      'open',
    ),
  ],
});
