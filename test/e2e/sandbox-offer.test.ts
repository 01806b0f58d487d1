import { chmodSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { offerSandbox } from '../../scripts/lib/sandbox-tools.mjs';
import { useWorld } from '../support/world';

/** The machine is one folder of programs. Its installer only notes what it was asked, and makes an empty `bwrap`. */
async function start({ typed, isTTY = true, works = true, has = [] }) {
  const world = useWorld();
  const [bin, log] = [world.path('~/bin'), world.path('~/log')];
  const programs = {
    sudo: `printf 'sudo ' >> '${log}'; exec "$@"`,
    dnf: `echo "dnf $*" >> '${log}'; ${works ? `: > '${bin}/bwrap'` : 'exit 1'}`,
    ...Object.fromEntries(['unshare', 'nsenter', ...has].map((name) => [name, ''])),
  };
  world.write({ '~/log': '' });
  for (const [name, text] of Object.entries(programs)) {
    world.write({ [`~/bin/${name}`]: `#!/bin/sh\n${text}\n` });
    chmodSync(`${bin}/${name}`, 0o755);
  }
  const [input, output] = [Object.assign(new PassThrough(), { isTTY }), new PassThrough()];
  input.end(typed);
  await offerSandbox({ folders: [bin], input, output, isRoot: false });
  return { said: String(output.read() ?? ''), ran: world.read('~/log') };
}

const INSTALL = 'sudo dnf install -y bubblewrap\n';

test.each([
  [
    'a yes',
    { typed: 'y\n' },
    INSTALL,
    /needs bubblewrap[^]*Run `sudo dnf install -y bubblewrap` now[^]*Installed/,
  ],
  ['a failure', { typed: 'yes\n', works: false }, INSTALL, /did not install it[^]*Going on without/],
  ['Enter alone', { typed: '\n' }, '', /later: sudo dnf install[^]*Going on without/],
  ['the end of input', { typed: '' }, '', /Going on without/],
  ['no terminal', { typed: 'y\n', isTTY: false }, '', /needs bubblewrap[^?]*Going on without/],
  ['nothing missing', { typed: 'y\n', has: ['bwrap'] }, '', /^$/],
])('`npm start` offers to install bubblewrap: %s', async (_, machine, ran, said) => {
  expect(await start(machine)).toEqual({ ran, said: expect.stringMatching(said) });
});
