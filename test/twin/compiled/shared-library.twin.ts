import { edit, prints, twin } from '..';

twin('build a shared library with its links, edit it, and build it again', {
  files: {
    '.gitignore': '*.o\n*.so*\n/shop\n',
    'prices.c': 'int apple(void) { return 3; }\n',
    'shop.c':
      '#include <stdio.h>\nint apple(void);\nint main(void) { printf("total %d\\n", 2 * apple()); }\n',
    Makefile: `shop: shop.c libprices.so
\tcc -o $@ shop.c -L. -lprices -Wl,-rpath,'$$ORIGIN'
libprices.so: prices.c
\tcc -shared -fPIC -o $@.1.0 $<
\tln -sf $@.1.0 $@.1 && ln -sf $@.1 $@
`,
  },
  steps: [
    prints('make -s && ./shop', 'total 6'),
    edit('prices.c', 'return 3', 'return 4'),
    prints('make -s && ./shop', 'total 8'),
  ],
});
