// Runs vitest where only loopback exists, and in a process namespace that takes any stray process with it.
import { mkdtempSync, rmdirSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { attempt, root, run, tool } from './lib/shell.mjs';

const isRoot = process.getuid?.() === 0;
const asUser = isRoot ? [] : ['--map-current-user', '--keep-caps'];
const namespaces = [...asUser, '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
const dropCapabilities = isRoot ? '' : 'setpriv --ambient-caps=-all --inh-caps=-all';
const vitest = ['run', ...process.argv.slice(2)];

const isOpenToAll = (folder) =>
  (statSync(folder).mode & 0o001) !== 0 && (folder === dirname(folder) || isOpenToAll(dirname(folder)));

/** Root repeats some tests as another user, who cannot reach a checkout in a place such as root's home. */
function reachableCheckout() {
  if (!isRoot || isOpenToAll(dirname(root))) return root;
  const mountPoint = mkdtempSync(join(tmpdir(), 'airlock-checkout-'));
  process.on('exit', () => rmdirSync(mountPoint));
  return mountPoint;
}

if (attempt('unshare', [...namespaces, 'true'], { stdio: 'ignore' })) {
  const steps = [
    'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up',
    '{ [ "$1" -ef . ] || mount --rbind . "$1"; }',
    'cd "$1" && shift',
    `${dropCapabilities} node_modules/.bin/vitest "$@"`,
  ];
  // The shell stays as process 1, to reap the daemons that tests orphan.
  const script = `${steps.join(' && ')}; exit $?`;
  run('unshare', [...namespaces, 'sh', '-c', script, 'sh', reachableCheckout(), ...vitest]);
} else {
  run(tool('vitest'), vitest);
}
