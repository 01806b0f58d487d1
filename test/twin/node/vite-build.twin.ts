import { edit, twin } from '..';
import { vite } from '../parts/node';

twin('build with Vite and a committed .env.production, edit, and build again', {
  uses: [vite],
  files: {
    '.env.production': 'VITE_API=https://api.example.com\n',
    'main.js': "document.title = 'Shop at ' + import.meta.env.VITE_API;\n",
  },
  steps: ['npm run build', edit('main.js', 'Shop at', 'The shop at'), 'npm run build'],
  afterwards: ['grep -r "The shop at https://api.example.com" dist'],
});
