import { prints, twin } from '..';
import { npmMirror } from '../parts/node';

twin("run a program that npm installed under the user's own prefix", {
  uses: [npmMirror],
  files: { '~/.npmrc': 'prefix=/home/dev/.npm-global\n' },
  path: ['~/.npm-global/bin'],
  prepare: 'npm install -g prices',
  steps: [prints('price apple', '3')],
});
