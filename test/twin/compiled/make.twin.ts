import { edit, prints, twin } from '..';
import { makefile } from '../parts/languages';

twin('build with make, edit, build again and clean', {
  uses: [makefile],
  steps: [
    prints('make && ./shop', 'total 6'),
    edit('cart.c', '* 2', '* 4'),
    prints('make && ./shop', 'total 12'),
    prints('make', 'up to date'),
    'make clean && make',
  ],
});
