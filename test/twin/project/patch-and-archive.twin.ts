import { changes, prints, twin } from '..';

twin('keep a change as a patch, apply it again, and unpack an archive of the project', {
  files: { 'prices.txt': 'apple 3\n', 'bin/open': '#!/bin/sh\necho open\n' },
  steps: [
    changes("sed -i 's/3/4/' prices.txt"),
    changes('git diff > /tmp/price.patch && git checkout -q prices.txt'),
    changes('git apply /tmp/price.patch'),
    'mkdir /tmp/copy && git archive HEAD | tar -xC /tmp/copy',
    prints('/tmp/copy/bin/open; diff /tmp/copy/prices.txt prices.txt | tail -1', '> apple 4'),
  ],
});
