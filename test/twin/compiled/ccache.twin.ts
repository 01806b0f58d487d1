import { edit, prints, twin } from '..';
import { makefile } from '../parts/languages';

twin("build from the user's ccache, edit and build again", {
  uses: [makefile],
  path: ['/usr/lib/ccache'],
  // ccache does not trust a source file that is as new as the build.
  prepare: 'touch -d "1 hour ago" *.c && make && make clean && ccache --zero-stats',
  steps: [
    prints('make && ./shop', 'total 6'),
    prints('ccache --print-stats | grep ^direct_cache_hit', '\t2'),
    edit('cart.c', '* 2', '* 4'),
    prints('make && ./shop', 'total 12'),
  ],
});
