import { prints, twin } from '..';

twin('run tests that open a committed key', {
  files: {
    'sign.test.mjs': `import { sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
console.log('signed', sign(null, Buffer.from('order'), readFileSync('fixtures/server.key')).length);
`,
  },
  prepare: `
    mkdir fixtures && openssl genpkey -algorithm ed25519 -out fixtures/server.key
    git add -A && git commit -qm 'Add a key for the tests'`,
  steps: [prints('node sign.test.mjs', 'signed 64'), prints('git status --short; ls fixtures', 'server.key')],
});
