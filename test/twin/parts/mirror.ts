// mirror.example.test, a company's package mirror on a private address. It serves the files in /srv/mirror, where
// each language's part puts a package that it has built with the real tool.
import { existsSync, readFileSync, statSync } from 'node:fs';
import type { Part } from '../harness/workflow';
import { serve } from './web';

const INDEXES = { 'index.json': 'application/json', 'index.html': 'text/html' };

export const mirror: Part = {
  env: { NODE_EXTRA_CA_CERTS: '/etc/ssl/certs/ca-certificates.crt' },
  start: (machine) =>
    serve(machine, '127.0.0.3', ({ method, url = '' }) => {
      const path = machine.outside(`/srv/mirror${url}`);
      if (!existsSync(path)) return { status: 404 };
      machine.readsReceived.add(`${method} ${url}`);
      if (statSync(path).isFile()) return { body: readFileSync(path) };
      const [name, type] = Object.entries(INDEXES).find(([name]) => existsSync(`${path}/${name}`))!;
      return { headers: { 'content-type': type }, body: readFileSync(`${path}/${name}`) };
    }),
};

/** Where the user's own policy exists, `init --yes` allows downloads from their registries, as a yes to its offer does. */
export const acceptedOffers: Part = { files: { '~/.config/airlock/policy.yaml': 'version: 1\n' } };

/** For tools whose registries `init` does not look for. */
export const allowedMirror: Part = {
  uses: [mirror],
  files: {
    '~/.config/airlock/policy.yaml':
      'version: 1\nrules:\n  - { name: mirror, effect: allow, net: mirror.example.test, private: true }\n',
  },
};
