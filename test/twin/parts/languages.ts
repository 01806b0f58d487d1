import { canonicalOrSame } from '../../../server/workspace/paths/canonical';
import { installed } from '../harness/machine/disk';
import type { Part } from '../harness/workflow';

export const cSources: Part = {
  files: {
    'main.c': '#include <stdio.h>\nint total(void);\nint main(void) { printf("total %d\\n", total()); }\n',
    'cart.c': 'int total(void) { return 3 * 2; }\n',
  },
};

export const makefile: Part = {
  uses: [cSources],
  files: {
    Makefile: 'shop: main.o cart.o\n\t$(CC) -o $@ $^\nclean:\n\trm -f shop *.o\n',
    '.gitignore': '*.o\n/shop\n',
  },
};

export const javaSources: Part = {
  files: {
    'src/main/java/Shop.java':
      'public class Shop {\n  public static void main(String[] args) { System.out.println("total " + 3 * 2); }\n}\n',
  },
};

export const go: Part = {
  mounts: { '/opt/go': installed('twin-go', 'go') },
  path: ['/opt/go/bin'],
  files: {
    '~/.config/go/env': 'GOTOOLCHAIN=local\nGOPROXY=off\nCGO_ENABLED=0\n',
    '~/.config/go/telemetry/mode': 'off\n',
  },
};

/** Its programs have the path of their installation built in, so the machine has them at that same path. */
const POSTGRESQL = canonicalOrSame(installed('twin-postgresql'));

export const postgresql: Part = {
  mounts: { [POSTGRESQL]: POSTGRESQL },
  path: [`${POSTGRESQL}/bin`],
};
