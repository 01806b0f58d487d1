import { prints, twin } from '..';

twin('run a script that needs a token from direnv', {
  files: {
    '.gitignore': '.envrc\n',
    '.envrc': 'export SHOP_TOKEN=decoy-3f9a61c07be4\nPATH_add bin\n',
    'bin/check': '#!/bin/sh\n: "${SHOP_TOKEN:?is not set}"\necho "a token of ${#SHOP_TOKEN} characters"\n',
  },
  prepare: 'direnv allow',
  realAgent: true,
  launcher: ['direnv', 'exec', '.'],
  steps: [prints('check', 'a token of 18 characters')],
  cause: /SHOP_TOKEN/,
});
